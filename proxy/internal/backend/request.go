package backend

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
)

// A Request is what a backend is sent.
type Request struct {
	Method, Path string // the path is below the base URL
	FromRoot     bool   // ...or below that URL without its /v1
	Query        []byte
	ContentType  string // "" for no body
	KeyHeader    string // "" for the format's own
	Native       bool   // the client speaks the upstream's format, so its vendor's headers cross
	Verbatim     bool   // ...and the body is its own, so its version and its query do too
	Betas        string // the client's beta flags that are to be sent
	Body         *buffer.Message

	// These are set for the Adapter and the Authorizer.
	Backend *Backend
	Header  header.Lines // all but Host
}

// URL is where the request goes.
func (r *Request) URL() string {
	base := r.Backend.URL
	path := base.EscapedPath()
	if r.FromRoot {
		path = strings.TrimSuffix(path, "/v1")
	}
	query := strings.Trim(base.RawQuery+"&"+string(r.Query), "&")
	return strings.TrimSuffix(base.Scheme+"://"+base.Host+path+r.Path+"?"+query, "?")
}

const betaHeader = "Anthropic-Beta"

// vendorPrefixes start the headers that vendors and their clients exchange. They
// cross only between a client and an upstream of one format. Everything else, such as
// cookies and other gateways' credentials, stays on its own side.
var vendorPrefixes = []string{
	"Anthropic-", "Openai-", "X-Openai-", "X-Codex-", "X-Claude-", "X-Stainless-", "X-Opencode-", "X-Session-",
}

// namesClient reports whether a header is one by which agents identify themselves. It crosses as a vendor's does.
func namesClient(name string) bool {
	switch name {
	case "X-App", "Originator", "Session-Id", "Session_id", "Thread-Id", "X-Client-Request-Id",
		"Http-Referer", "X-Title":
		return true
	}
	return false
}

// namesAccount reports whether a header chooses or names who pays, so that it belongs with the key.
func namesAccount(name string) bool {
	switch name {
	case "Openai-Organization", "Openai-Project", "Chatgpt-Account-Id",
		"Anthropic-Organization-Id", "Anthropic-Workspace-Id", "Anthropic-User-Profile-Id":
		return true
	}
	return false
}

// fixedHeaders are an upstream's configured headers. They replace any others of
// the same name, except that beta flags add up.
type fixedHeaders struct {
	lines header.Lines
	names []string
	beta  string
}

func newFixedHeaders(configured []config.Header) fixedHeaders {
	var f fixedHeaders
	for _, h := range configured {
		if name := http.CanonicalHeaderKey(h.Name); name == betaHeader {
			f.beta = h.Value
		} else {
			f.lines, f.names = f.lines.Add(h.Name, h.Value), append(f.names, name)
		}
	}
	return f
}

func (f *fixedHeaders) has(name string) bool { return slices.Contains(f.names, name) }

// add appends a header, unless it is empty or configured.
func (f *fixedHeaders) add(dst header.Lines, name, value string) header.Lines {
	if value == "" || f.has(name) {
		return dst
	}
	return dst.Add(name, value)
}

// withBetas returns the client's beta flags, followed by the configured ones that they lack.
func (f *fixedHeaders) withBetas(betas string) string {
	if betas == "" {
		return f.beta
	}
	for flag := range strings.SplitSeq(f.beta, ",") {
		flag = strings.TrimSpace(flag)
		if flag != "" && !slices.Contains(strings.Split(strings.ReplaceAll(betas, " ", ""), ","), flag) {
			betas += "," + flag
		}
	}
	return betas
}

// appendHeaders appends all but the length and the credentials.
func (r *Request) appendHeaders(dst header.Lines, client *Client) header.Lines {
	fixed := &r.Backend.fixed
	dst = append(dst, fixed.lines...)
	dst = fixed.add(dst, "Content-Type", r.ContentType)
	dst = fixed.add(dst, "Accept", "*/*")
	dst = fixed.add(dst, "Accept-Encoding", "identity")
	dst = fixed.add(dst, "X-Request-Id", client.RequestID)
	dst = fixed.add(dst, "Traceparent", client.Traceparent)
	dst = fixed.add(dst, "Tracestate", client.Tracestate)
	return r.appendClientHeaders(dst, client)
}

// appendClientHeaders appends those of the client's headers that cross, and the defaults for those that do not.
func (r *Request) appendClientHeaders(dst header.Lines, client *Client) header.Lines {
	fixed, version := &r.Backend.fixed, r.Backend.Protocol.Version
	ownAccount := client.PassesKey(r.Backend)
	var userAgent string
	for _, h := range client.Headers {
		switch {
		case !r.Native && !ownAccount:
		case namesAccount(h.Name):
			if ownAccount {
				dst = fixed.add(dst, h.Name, h.Value)
			}
		case !r.Native, h.Name == betaHeader:
		case h.Name == version.Name:
			if r.Verbatim {
				version.Value = cmp.Or(h.Value, version.Value)
			}
		case h.Name == "User-Agent":
			userAgent = h.Value
		case header.HasPrefix(h.Name, vendorPrefixes) || namesClient(h.Name):
			dst = fixed.add(dst, h.Name, h.Value)
		}
	}
	dst = fixed.add(dst, "User-Agent", cmp.Or(userAgent, "triglot"))
	dst = fixed.add(dst, version.Name, version.Value)
	return fixed.add(dst, betaHeader, fixed.withBetas(r.Betas))
}

// Betas returns the flags of all the client's beta headers.
func (c *Client) Betas() (flags string) {
	for _, h := range c.Headers {
		switch {
		case h.Name != betaHeader:
		case flags == "":
			flags = h.Value
		default:
			flags += "," + h.Value
		}
	}
	return flags
}

// clientQuery returns the client's query, without a key of ours and without what the base URL sets.
func (r *Request) clientQuery(client *Client) []byte {
	if client.Query == "" {
		return nil
	}
	sent, kept := fasthttp.AcquireArgs(), fasthttp.AcquireArgs()
	defer fasthttp.ReleaseArgs(sent)
	defer fasthttp.ReleaseArgs(kept)
	sent.Parse(client.Query)
	reserved := r.Backend.URL.Query()
	for name, value := range sent.All() {
		ourKey := client.Caller.Checked && string(value) == client.Caller.Key
		if !ourKey && !reserved.Has(buffer.View(name)) {
			kept.AddBytesKV(name, value)
		}
	}
	return kept.AppendBytes(nil)
}
