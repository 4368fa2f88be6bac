package modellist

import (
	"net/url"
	"testing"

	"github.com/tidwall/gjson"
)

func TestAnEntryIsRewrittenOnlyForAnotherVendor(t *testing.T) {
	const entry = `{"id":"a","object":"model","created":86400,"max_model_len":4096,"novelty":1}`
	all, ok := Read([]byte(`{"data":[` + entry + `,{"no":"id"}]}`))
	if !ok || len(all) != 1 {
		t.Fatalf("read %+v", all)
	}
	if got := string(OpenAI{}.AppendEntry(nil, all[0])); got != entry {
		t.Errorf("an OpenAI client gets %s", got)
	}
	const want = `{"type":"model","id":"a","display_name":"a","created_at":"1970-01-02T00:00:00Z",` +
		`"max_input_tokens":4096,"max_tokens":null,` +
		`"capabilities":null,"lifecycle":"active","line":null,"deprecated_at":null,"retires_at":null}`
	if got := string(Anthropic{}.AppendEntry(nil, all[0])); got != want {
		t.Errorf("an Anthropic client gets %s", got)
	}
	if _, ok := Read([]byte("<html>")); ok {
		t.Error("a page was read as a list")
	}
}

func TestAnthropicPages(t *testing.T) {
	all := []Entry{{ID: "a"}, {ID: "b"}, {ID: "c"}}
	for query, want := range map[string]string{
		"":                    `[["a","b","c"],false]`,
		"limit=2":             `[["a","b"],true]`,
		"limit=2&after_id=a":  `[["b","c"],false]`,
		"limit=1&before_id=c": `[["b"],true]`,
		"limit=0":             "",
		"limit=1001":          "",
	} {
		parameters, _ := url.ParseQuery(query)
		list, err := Anthropic{}.AppendList(nil, all, parameters.Get)
		if (err != nil) != (want == "") || err == nil && gjson.GetBytes(list, "[data.#.id,has_more]").Raw != want {
			t.Errorf("%q gave %s and %v", query, list, err)
		}
	}
}
