package modellist

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/internal/query"
)

// A Shape is how one vendor writes models. An upstream's entry that is in the shape already is kept as it came.
type Shape interface {
	AppendEntry(dst []byte, e Entry) []byte
	// AppendList appends the page that the client's query parameters ask for. Its error is a *translate.Error.
	AppendList(dst []byte, all []Entry, parameter func(name string) string) ([]byte, error)
}

// OpenAI lists all models at once.
type OpenAI struct{}

func (OpenAI) AppendEntry(dst []byte, e Entry) []byte {
	if e.raw.Get("object").Str == "model" {
		return e.appendAsListed(dst, "context_window")
	}
	return fmt.Appendf(dst, `{"id":%s,"object":"model","created":%d,"owned_by":%s,"context_window":%s}`,
		quote(e.ID), e.Created, quote(cmp.Or(e.Owner, "triglot")), numberOrNull(e.ContextWindow))
}

func (s OpenAI) AppendList(dst []byte, all []Entry, _ func(string) string) ([]byte, error) {
	return append(appendEntries(append(dst, `{"object":"list","data":[`...), s, all), "]}"...), nil
}

// Anthropic lists models in pages.
type Anthropic struct{}

// MaxPage is the most that Anthropic lists at once.
const MaxPage = 1000

func (Anthropic) AppendEntry(dst []byte, e Entry) []byte {
	if e.raw.Get("type").Str == "model" {
		return e.appendAsListed(dst, "max_input_tokens")
	}
	const entry = `{"type":"model","id":%s,"display_name":%s,"created_at":%q,"max_input_tokens":%s,"max_tokens":%s,` +
		`"capabilities":null,"lifecycle":"active","line":null,"deprecated_at":null,"retires_at":null}`
	created := time.Unix(e.Created, 0).UTC().Format(time.RFC3339)
	return fmt.Appendf(dst, entry,
		quote(e.ID), quote(cmp.Or(e.Name, e.ID)), created, numberOrNull(e.ContextWindow), numberOrNull(e.MaxOutput))
}

func (s Anthropic) AppendList(dst []byte, all []Entry, parameter func(string) string) ([]byte, error) {
	limit, err := query.Count("limit", parameter("limit"), MaxPage, MaxPage)
	if err != nil {
		return nil, err
	}
	page, more := paginate(all, parameter("after_id"), parameter("before_id"), limit)
	first, last := []byte("null"), []byte("null")
	if len(page) > 0 {
		first, last = quote(page[0].ID), quote(page[len(page)-1].ID)
	}
	dst = appendEntries(append(dst, `{"data":[`...), s, page)
	return fmt.Appendf(dst, `],"has_more":%t,"first_id":%s,"last_id":%s}`, more, first, last), nil
}

func paginate(all []Entry, after, before string, limit int) (page []Entry, more bool) {
	if end := Index(all, before); end >= 0 {
		return all[max(end-limit, 0):end], end > limit
	}
	all = all[Index(all, after)+1:]
	return all[:min(limit, len(all))], len(all) > limit
}

func appendEntries(dst []byte, s Shape, all []Entry) []byte {
	for i, e := range all {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = s.AppendEntry(dst, e)
	}
	return dst
}

func quote(text string) []byte { return gjson.AppendJSONString(nil, text) }

func numberOrNull(n int) string {
	if n <= 0 {
		return "null"
	}
	return strconv.Itoa(n)
}
