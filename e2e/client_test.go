package e2e

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

// A reply is what a client got.
type reply struct {
	wirecheck.Folded
	status int
	header http.Header
	raw    string   // the body as it came
	whole  string   // the body, or what its stream adds up to
	replay []string // the history that the SDK makes of it
}

func (got reply) get(path string) gjson.Result { return gjson.Get(got.whole, path) }

func (got reply) streamed() bool {
	return strings.HasPrefix(got.header.Get("Content-Type"), "text/event-stream")
}

func (got reply) dropped() string { return got.header.Get("X-Triglot-Dropped") }

func (got reply) changed() string { return got.header.Get("X-Triglot-Changed") }

// events returns the data of each frame.
func (got reply) events() (events []gjson.Result) {
	for line := range strings.Lines(got.raw) {
		if data, found := strings.CutPrefix(line, "data: "); found {
			events = append(events, gjson.Parse(data))
		}
	}
	return events
}

// fold checks the reply strictly, and reads it.
func (got *reply) fold(format string) (err error) {
	if got.streamed() {
		var whole []byte
		got.Folded, whole, err = wirecheck.Assemble(format, []byte(got.raw))
		got.whole = string(whole)
	} else {
		got.Folded, err = wirecheck.Reply(format, []byte(got.raw))
	}
	if err != nil {
		return fmt.Errorf("an invalid %s reply (status %d): %w\n%.3000s", format, got.status, err, got.raw)
	}
	return nil
}

func (r *rig) endpoint() string { return "/v1" + fake.Paths[r.client] }

// complete adds the fields that every request needs.
func (r *rig) complete(b body) body {
	if !b.get("model").Exists() {
		b = b.set("model", quote(r.model))
	}
	if r.client == messages && !b.get("max_tokens").Exists() {
		b = b.set("max_tokens", "4000")
	}
	if r.stream {
		b = b.set("stream", "true")
	}
	return b
}

// open makes a plain HTTP request, with the headers that the client's SDK would send.
func (r *rig) open(ctx context.Context, method, path, content string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.url()+path, strings.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if r.client == messages {
		request.Header.Set("Anthropic-Version", "2023-06-01")
	}
	if r.key != "" {
		request.Header.Set("Authorization", "Bearer "+r.key)
	}
	maps.Copy(request.Header, r.header)
	request.Host = r.header.Get("Host")
	return r.http.Do(request)
}

func (r *rig) try(method, path, content string) (reply, error) {
	ctx, cancel := context.WithTimeout(r.Context(), 4*patience)
	defer cancel()
	response, err := r.open(ctx, method, path, content)
	if err != nil {
		return reply{}, err
	}
	defer response.Body.Close()
	raw, err := io.ReadAll(response.Body)
	return reply{status: response.StatusCode, header: response.Header, raw: string(raw), whole: string(raw)}, err
}

func (r *rig) do(method, path, content string) reply {
	r.Helper()
	got, err := r.try(method, path, content)
	r.check(err)
	return got
}

// post sends the bytes as they are. The reply may be an error, but must be valid.
func (r *rig) post(content string) reply {
	r.Helper()
	got := r.do(http.MethodPost, r.endpoint(), content)
	r.check(got.fold(r.client))
	return got
}

func (r *rig) send(b body) reply {
	r.Helper()
	return r.post(string(r.complete(b)))
}

// failed checks for an HTTP error in the client's envelope, whose message has the words.
func (r *rig) failed(got reply, status int, words ...string) {
	r.Helper()
	if got.status != status || got.streamed() {
		r.Fatalf("got status %d, want %d: %.1000s", got.status, status, got.raw)
	}
	r.check(got.fold(r.client))
	r.contains(got.header.Get("Content-Type"), "application/json")
	r.contains(got.Error, words...)
}

// refuses checks for a 400 that has the words, and that the upstream was spared.
func (r *rig) refuses(b body, words ...string) reply {
	r.Helper()
	before := len(r.up.Requests())
	got := r.send(b)
	r.failed(got, http.StatusBadRequest, words...)
	r.called(before)
	return got
}

// ask sends a request through the SDK. It must succeed, with no refusal by the
// upstream, and the SDK must read in the reply what the strict checker reads.
func (r *rig) ask(b body) reply {
	r.Helper()
	before := len(r.up.Requests())
	got, read, err := r.viaSDK(b)
	for _, request := range r.up.Requests()[before:] {
		if request.Refusal != nil {
			r.Fatalf("the upstream refused: %v\n%.3000s", request.Refusal, request.Body)
		}
	}
	if err != nil {
		r.Fatalf("%s: %v\n%.3000s", r.sdk.name, err, got.raw)
	}
	r.check(got.fold(r.client))
	equal(r, "streamed", got.streamed(), r.stream)
	if got.Stop != wirecheck.Limit { // SDKs repair arguments that were cut short, each in its own way
		equal(r, "the reply as "+r.sdk.name+" reads it", read, r.sdk.visible(got.Folded))
	}
	return got
}

// converse is ask, then one more turn with the reply as history. It returns the first reply.
func (r *rig) converse(b body) reply {
	r.Helper()
	got := r.ask(b)
	r.ask(r.next(b, got))
	return got
}

// tap lets a test see the bytes that an SDK reads.
type tap struct {
	rig      *rig
	response *http.Response
	body     bytes.Buffer
}

func (t *tap) Do(request *http.Request) (*http.Response, error) {
	maps.Copy(request.Header, t.rig.header)
	response, err := t.rig.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	t.response = response
	t.body.Reset()
	_, err = t.body.ReadFrom(response.Body)
	copied := *response
	copied.Body = io.NopCloser(bytes.NewReader(t.body.Bytes()))
	return &copied, err
}

func (r *rig) viaSDK(b body) (got reply, read wirecheck.Folded, err error) {
	ctx, cancel := context.WithTimeout(r.Context(), patience)
	defer cancel()
	wire := &tap{rig: r}
	read, got.replay, err = r.sdk.call(ctx, wire, []byte(r.complete(b)))
	if wire.response != nil {
		got.status, got.header, got.raw, got.whole = wire.response.StatusCode, wire.response.Header, wire.body.String(), wire.body.String()
	}
	return got, read, err
}
