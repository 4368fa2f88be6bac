package recorder

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/internal/recording"
	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/observe"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/summary"
)

// keptHeaders are those of a client's that bear on what happens, and that cannot hold a credential.
var keptHeaders = []string{
	"Content-Type", "Content-Encoding", "Accept", "User-Agent", "Anthropic-Version", "Anthropic-Beta", "Openai-Beta",
	"X-Stainless-Lang", "X-Stainless-Package-Version", "X-Stainless-Retry-Count",
}

// A Capture is a copy of one request's bytes. It is the relay's Tap. After End it is the Recorder's.
type Capture struct {
	recorder *Recorder
	held     int // of the Recorder's budget
	secrets  secrets

	name     string
	summary  summary.Summary
	client   exchange
	attempts []*exchange
}

// An exchange has its bodies apart, until they are complete.
type exchange struct {
	recording.Exchange
	sent, received []byte
}

// Begin starts on a request that was let in under cfg. It returns nil if there is no room.
func (r *Recorder) Begin(cfg *config.Config, method, path string, headers header.Fields) *Capture {
	if !r.take(perCapture) {
		r.problems.note(errBehind)
		return nil
	}
	c := &Capture{recorder: r, held: perCapture}
	c.secrets.addConfigured(cfg)
	c.secrets.addSent(headers)
	c.client.Method, c.client.Path = strings.Clone(method), "/v1"+path
	for _, h := range headers {
		if slices.Contains(keptHeaders, h.Name) {
			addHeader(&c.client.Request, h.Name, h.Value)
		}
	}
	return c
}

// Asked gives the client's body, decompressed. It does nothing on nil.
func (c *Capture) Asked(body []byte) {
	if c != nil {
		c.keep(&c.client.sent, &c.client.Request, body)
	}
}

// Replying gives the head of the client's reply. It does nothing on nil.
func (c *Capture) Replying(head *relay.Head) {
	if c != nil {
		setHead(&c.client.Reply, head.Status, head.ContentType, head.Headers)
		addHeader(&c.client.Reply, "X-Triglot-Dropped", head.Losses.Dropped)
		addHeader(&c.client.Reply, "X-Triglot-Changed", head.Losses.Changed)
	}
}

// Replied gives the next part of the client's reply. It does nothing on nil.
func (c *Capture) Replied(part []byte) {
	if c != nil {
		c.keep(&c.client.received, &c.client.Reply, part)
	}
}

// Calling implements relay.Tap.
func (c *Capture) Calling(upstream string, r backend.Request) {
	x := &exchange{Exchange: recording.Exchange{
		Upstream: upstream, Method: strings.Clone(r.Method), Path: strings.Clone(r.Path),
	}}
	addHeader(&x.Request, "Content-Type", r.ContentType)
	addHeader(&x.Request, "Anthropic-Beta", r.Betas)
	c.keep(&x.sent, &x.Request, r.Body.Body())
	c.attempts = append(c.attempts, x)
}

// Called implements relay.Tap.
func (c *Capture) Called(response *backend.Response, secrets []string) {
	setHead(&c.attempts[len(c.attempts)-1].Reply, response.Status, response.ContentType(), response.Headers)
	c.secrets.add(secrets...)
}

// Received implements relay.Tap.
func (c *Capture) Received(data []byte) {
	x := c.attempts[len(c.attempts)-1]
	c.keep(&x.received, &x.Reply, data)
}

// keep adds to a body, as far as there is room.
func (c *Capture) keep(body *[]byte, of *recording.Message, data []byte) {
	part := data[:min(len(data), c.recorder.maxBody-len(*body))]
	if of.Truncated || !c.recorder.take(len(part)) {
		part = nil
	}
	*body, c.held = append(*body, part...), c.held+len(part)
	of.Truncated = of.Truncated || len(part) < len(data)
}

// Rules are the settings under which a request was translated, on every route.
type Rules struct{ Strict, RequireLimit bool }

// End hands a request that has been concluded to the Recorder, and returns the name that its file will have.
func (c *Capture) End(r *observe.Request, o *relay.Outcome, rules Rules) (name string) {
	c.summary.Fill(r, o, []summary.Attempt{})
	for i, a := range o.Attempts[:min(len(o.Attempts), len(c.attempts))] {
		target := &recording.Target{
			Format: a.Format, Model: a.Route.Model, PublishedModel: c.summary.Model, Origin: a.Route.Backend.Origin,
			Strict: rules.Strict, RequireLimit: rules.RequireLimit, Profile: recording.Profile(*a.Profile),
		}
		for _, override := range a.Route.Target.MaskedOverrides() {
			target.Overrides = append(target.Overrides, recording.Override{Path: override.Path, Value: override.JSON})
		}
		c.attempts[i].Target = target
	}
	if len(o.Attempts) < len(c.attempts) && r.Translated { // it panicked, and their overrides cannot be masked
		c.attempts = c.attempts[:len(o.Attempts)]
	}
	name = fileName(c.summary.Time, r.ID)
	c.name = name
	c.recorder.enqueue(c)
	return name
}

func (c *Capture) recording() (*recording.Recording, error) {
	told, err := json.Marshal(&c.summary)
	if err != nil {
		return nil, err
	}
	r := &recording.Recording{
		Version: recording.Version, Summary: c.secrets.blank(told),
		Client: c.client.without(c.secrets), Attempts: []recording.Exchange{},
	}
	for _, x := range c.attempts {
		r.Attempts = append(r.Attempts, x.without(c.secrets))
	}
	return r, nil
}

func (x *exchange) without(s secrets) recording.Exchange {
	x.Path = string(s.blank([]byte(x.Path)))
	x.Request.SetBody(s.blank(maskOverrides(x.sent, x.Target)))
	x.Reply.SetBody(s.blank(x.received))
	return x.Exchange
}

func setHead(m *recording.Message, status int, contentType string, headers header.Lines) {
	m.Status = status
	addHeader(m, "Content-Type", contentType)
	for name, value := range headers.All() {
		addHeader(m, name, value)
	}
}

func addHeader(m *recording.Message, name, value string) {
	if value == "" {
		return
	}
	if m.Headers == nil {
		m.Headers = map[string]string{}
	}
	if earlier := m.Headers[name]; earlier != "" {
		value = earlier + ", " + value
	}
	m.Headers[strings.Clone(name)] = strings.Clone(value)
}
