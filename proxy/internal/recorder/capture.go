package recorder

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/internal/bytepool"
	"github.com/triglot-proxy/triglot/internal/recording"
	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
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
	held     int                // of the Recorder's budget
	buffers  []*bytepool.Buffer // in which the bodies began
	secrets  secrets
	config   *config.Config

	name     string
	summary  summary.Summary
	client   exchange
	attempts []*exchange
}

// An exchange has its bodies apart, until they are complete.
type exchange struct {
	recording.Exchange
	sent, received []byte
	began          clock.Instant
}

// Begin starts on a request that was let in under cfg. It returns nil if there is no room.
func (r *Recorder) Begin(cfg *config.Config, method, path string, headers header.Fields) *Capture {
	if !r.take(perCapture) {
		r.problems.note(errBehind)
		return nil
	}
	c := &Capture{recorder: r, held: perCapture, config: cfg}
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
	x := &exchange{began: clock.Now(), Exchange: recording.Exchange{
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
	if *body == nil {
		buffer := bytepool.Get(len(part))
		*body, c.buffers = buffer.B, append(c.buffers, buffer)
	}
	*body, c.held = append(*body, part...), c.held+len(part)
	of.Truncated = of.Truncated || len(part) < len(data)
}

func (c *Capture) release() {
	for _, buffer := range c.buffers {
		buffer.Release()
	}
	c.recorder.held.Add(-int64(c.held))
}

// Rules are the settings under which a request was translated, on every route.
type Rules struct{ Strict, RequireLimit bool }

// End hands a request that has been concluded to the Recorder, and returns the name that its file will have.
func (c *Capture) End(r *observe.Request, o *relay.Outcome, rules Rules) (name string) {
	c.summary.Fill(r, o, []summary.Attempt{})
	for _, x := range c.attempts {
		i := slices.IndexFunc(o.Attempts, func(a relay.Attempt) bool { return a.Covers(x.began) })
		if i >= 0 && recording.Translated(o.Attempts[i].Format, x.Path) {
			x.Target = targetOf(&o.Attempts[i], c.summary.Model, rules)
		}
	}
	name = fileName(c.summary.Time, r.ID)
	c.name = name
	c.recorder.enqueue(c)
	return name
}

func targetOf(a *relay.Attempt, published string, rules Rules) *recording.Target {
	target := &recording.Target{
		Format: a.Format, Model: a.Route.Model, PublishedModel: published, Origin: a.Route.Backend.Origin,
		Strict: rules.Strict, RequireLimit: rules.RequireLimit, Profile: recording.Profile(*a.Profile),
	}
	for _, o := range a.Route.Target.MaskedOverrides() {
		target.Overrides = append(target.Overrides, recording.Override{Path: o.Path, Value: o.JSON})
	}
	return target
}

func (c *Capture) recording() (*recording.Recording, error) {
	told, err := json.Marshal(&c.summary)
	if err != nil {
		return nil, err
	}
	if err := c.secrets.addInBody(&c.client); err != nil {
		return nil, err
	}
	hidden := c.secrets.spellings()
	r := &recording.Recording{
		Version: recording.Version, Summary: hidden.blank(told),
		Client: c.client.without(hidden), Attempts: []recording.Exchange{},
	}
	for _, x := range c.attempts {
		x.sent = maskOverrides(x.sent, c.config, x.Upstream)
		r.Attempts = append(r.Attempts, x.without(hidden))
	}
	return r, nil
}

func (x *exchange) without(s spellings) recording.Exchange {
	x.Path = string(s.blank([]byte(x.Path)))
	x.Request.SetBody(s.blank(x.sent))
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
