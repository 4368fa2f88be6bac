package proxy

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/translate"
)

const maxModelPage = 1000 // Anthropic's

// A listing is one entry of a model list.
type listing struct {
	id, name, owner          string
	created                  int64
	contextWindow, maxOutput int
	verbatim                 string // the upstream's entry, if it is in the client's shape already
}

func (c *call) serveModels() *translate.Error {
	all, e := c.listModels()
	if e != nil {
		return e
	}
	if all = c.usable(all); c.client != translate.Messages {
		return c.respond(http.StatusOK, typeJSON, append(c.appendListings([]byte(`{"object":"list","data":[`), all), "]}"...))
	}
	limit, e := c.pageLimit(maxModelPage, maxModelPage)
	if e != nil {
		return e
	}
	query := c.http.QueryArgs()
	page, more := paginate(all, string(query.Peek("after_id")), string(query.Peek("before_id")), limit)
	first, last := []byte("null"), []byte("null")
	if len(page) > 0 {
		first, last = quote(page[0].id), quote(page[len(page)-1].id)
	}
	body := fmt.Appendf(c.appendListings([]byte(`{"data":[`), page), `],"has_more":%t,"first_id":%s,"last_id":%s}`, more, first, last)
	return c.respond(http.StatusOK, typeJSON, body)
}

func paginate(all []listing, after, before string, limit int) (page []listing, more bool) {
	if end := indexOf(all, before); end >= 0 {
		return all[max(end-limit, 0):end], end > limit
	}
	all = all[indexOf(all, after)+1:]
	return all[:min(limit, len(all))], len(all) > limit
}

func indexOf(all []listing, id string) int {
	return slices.IndexFunc(all, func(l listing) bool { return l.id == id })
}

func (c *call) serveModel() *translate.Error {
	m := c.setup.Model(c.resource)
	if m == nil || c.checkModel(m, c.resource) != nil {
		return unknownModel(http.StatusNotFound, c.resource)
	}
	found := []listing{c.setup.describe(m)}
	if found[0].id == "" {
		// Local servers have only the list, and Anthropic resolves its aliases only one by one.
		all, e := c.listModels()
		if i := indexOf(all, c.resource); i >= 0 {
			found = all[i : i+1]
		} else if e == nil {
			found, e = c.fetchModels("/models/"+url.PathEscape(c.resource), "")
		}
		if e != nil && e.Status != http.StatusNotFound {
			return e
		} else if e != nil || len(found) != 1 {
			return unknownModel(http.StatusNotFound, c.resource)
		}
	}
	return c.respond(http.StatusOK, typeJSON, c.appendListings(nil, found))
}

// listModels returns the published models, or the one that every request is sent to, or the upstream's.
func (c *call) listModels() ([]listing, *translate.Error) {
	var all []listing
	for _, m := range c.setup.models() {
		all = append(all, c.setup.describe(m))
	}
	if all[0].id != "" {
		return all, nil
	}
	return c.fetchModels("/models", c.setup.targets[c.setup.Passthrough][0].backend.listQuery())
}

func (b *backend) listQuery() string {
	if b.Format == translate.Messages {
		return fmt.Sprint("limit=", maxModelPage)
	}
	return ""
}

// describe returns no id for a model that passes any name on.
func (s *setup) describe(m *config.Model) listing {
	id := cmp.Or(m.ID, m.Targets[0].Model)
	p := s.targets[m][0].route(id).profile.Load()
	return listing{id: id, contextWindow: m.ContextWindow, maxOutput: p.MaxOutput}
}

func (c *call) fetchModels(path, query string) (found []listing, _ *translate.Error) {
	b := c.setup.targets[c.setup.Passthrough][0].backend
	c.backend, c.secrets = b, c.appendSecrets(c.secrets[:0], b)
	head, e := c.roundTrip(&outbound{method: http.MethodGet, path: path, query: []byte(query), keyHeader: b.profile.KeyHeader}, buffer.NewMessage(0))
	if e != nil {
		return nil, e
	}
	status := head.StatusCode()
	head.Release()
	if status/100 != 2 {
		return nil, c.readError(status)
	}
	data, err := c.next()
	e = c.readWhole(data, err, func(body []byte) *translate.Error {
		var ok bool
		if found, ok = readListings(body, c.client); !ok {
			return c.blame(faultUpstream, http.StatusBadGateway, "upstream %s did not answer with a list of models", b.Name)
		}
		c.keepUpstream()
		return nil
	})
	return found, e
}

// readListings reads either vendor's list, a bare array, or one model.
func readListings(body []byte, client translate.Format) (all []listing, ok bool) {
	root := gjson.ParseBytes(body)
	if data := root.Get("data"); data.Exists() {
		root = data
	} else if !root.IsArray() && !root.Get("id").Exists() {
		return nil, false
	}
	marker := "object" // the field by which the client's vendor says "model"
	if client == translate.Messages {
		marker = "type"
	}
	for _, entry := range root.Array() {
		first := func(paths ...string) (value gjson.Result) {
			for _, path := range paths {
				if value = entry.Get(path); value.Type != gjson.Null {
					break
				}
			}
			return value
		}
		l := listing{
			id: entry.Get("id").Str, name: first("display_name", "name").Str, owner: entry.Get("owned_by").Str, created: entry.Get("created").Int(),
			contextWindow: int(first("max_input_tokens", "max_model_len", "context_length", "context_window").Int()),
			maxOutput:     int(first("max_tokens", "max_completion_tokens").Int()),
		}
		if created := entry.Get("created_at").Time(); !created.IsZero() {
			l.created = created.Unix()
		}
		if entry.Get(marker).Str == "model" {
			l.verbatim = entry.Raw
		}
		if l.id != "" {
			all = append(all, l)
		}
	}
	return all, true
}

func (c *call) appendListings(dst []byte, all []listing) []byte {
	for i, l := range all {
		if i > 0 {
			dst = append(dst, ',')
		}
		switch {
		case l.verbatim != "":
			dst = append(dst, l.verbatim...)
		case c.client == translate.Messages:
			dst = fmt.Appendf(dst, `{"type":"model","id":%s,"display_name":%s,"created_at":%q,"max_input_tokens":%s,"max_tokens":%s}`,
				quote(l.id), quote(cmp.Or(l.name, l.id)), time.Unix(l.created, 0).UTC().Format(time.RFC3339), numberOrNull(l.contextWindow), numberOrNull(l.maxOutput))
		default:
			dst = fmt.Appendf(dst, `{"id":%s,"object":"model","created":%d,"owned_by":%s,"context_window":%s}`,
				quote(l.id), l.created, quote(cmp.Or(l.owner, "triglot")), numberOrNull(l.contextWindow))
		}
	}
	return dst
}

func quote(text string) []byte { return gjson.AppendJSONString(nil, text) }

func numberOrNull(n int) string {
	if n <= 0 {
		return "null"
	}
	return fmt.Sprint(n)
}
