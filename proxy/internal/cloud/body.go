package cloud

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/translate"
)

const betaHeader = "Anthropic-Beta"

var (
	messagesPath = translate.Messages.Path(translate.Generate)
	countPath    = translate.Messages.Path(translate.CountTokens)
)

// A body is the top-level members of a request, which borrow it. It is read once
// and written once, where each sjson edit would scan and copy the whole prompt again.
type body []member

type member struct{ name, key, value string } // the key and the value are JSON

func readBody(r *backend.Request) body {
	b := make(body, 0, 16)
	for key, value := range gjson.Parse(buffer.View(r.Body.Body())).ForEach {
		b = append(b, member{key.Str, key.Raw, value.Raw})
	}
	return b
}

func (b body) get(name string) gjson.Result {
	for _, m := range b {
		if m.name == name {
			return gjson.Parse(m.value)
		}
	}
	return gjson.Result{}
}

func (b body) without(name string) body {
	return slices.DeleteFunc(b, func(m member) bool { return m.name == name })
}

// with sets a member, whose name needs no escapes, to some JSON.
func (b body) with(name, value string) body {
	return append(b.without(name), member{name, `"` + name + `"`, value})
}

// withVersion moves the API's version from its header into the body. The one that
// Anthropic calls 2023-06-01 has another name at each cloud, and later ones do not.
func (b body) withVersion(r *backend.Request, firstVersion string) body {
	var version string
	r.Header, version = r.Header.Cut("Anthropic-Version")
	if b.get("anthropic_version").Exists() {
		return b
	}
	if version == "2023-06-01" {
		version = firstVersion
	}
	return b.with("anthropic_version", quote(version))
}

// cutBetas takes the beta flags out of their header. Bedrock and Vertex have
// tool search under a flag of its own, by LiteLLM's table of what they take.
func cutBetas(r *backend.Request) (flags string) {
	r.Header, flags = r.Header.Cut(betaHeader)
	return strings.ReplaceAll(flags, "advanced-tool-use-2025-11-20", "tool-search-tool-2025-10-19")
}

// modelSegment returns the model's name as one segment of a path, which cannot lead to another.
func (b body) modelSegment() (string, *fault.Failure) {
	name := b.get("model").Str
	if strings.Trim(name, ".") == "" {
		return "", fault.UnknownModel(http.StatusBadRequest, name)
	}
	return url.PathEscape(name), nil
}

// replace makes b the request's body. Nothing that borrows the old one may be used afterwards.
func (b body) replace(r *backend.Request) {
	const addedRoom = 1024
	m := buffer.NewMessage(len(r.Body.Body()) + addedRoom)
	m.B = append(m.B, '{')
	for i, member := range b {
		if i > 0 {
			m.B = append(m.B, ',')
		}
		m.B = append(append(append(m.B, member.key...), ':'), member.value...)
	}
	m.B = append(m.B, '}')
	r.Body.Release()
	r.Body = m
}

func quote(text string) string { return string(gjson.AppendJSONString(nil, text)) }
