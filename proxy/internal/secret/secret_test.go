package secret

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestInBodyFindsCredentialsAndNothingElse(t *testing.T) {
	for body, want := range map[string]string{
		`{"mcp_servers":[{"url":"https://a.test/?key=hush-0002","authorization_token" : "hush-0001"}]}`: "hush-0001 hush-0002",
		`{"tools":[{"headers":{"X-Team":"hush-0001","Accept":"text/event-stream"},"name":"long-name-1",` +
			`"authorization":"Bearer hush\/0002","server_url":"https://me:hush-0003@a.test"}]}`: "hush-0001 hush/0002 hush-0003",
		`{"domain_secrets":[{"domain":"example.test","value":"hush-0001"}],"user":"someone-1"}`: "hush-0001",
		`{"data_sources":[{"authentication":{"type":"api_key","key":"hush-0001"}}]}`:            "hush-0001",
		`{"a":[{"API_KEY":"hush-0001"},{"access_token":"hush-0001"}], oops "password":"hush-00`: "hush-0001",
		`{"headers":{"Cookie":"sid=hush-0001; lang=en"},"password":"one two three"}`:            "sid=hush-0001 one two three",
		`{"password":"XkPqRsTuVw","secret":"Required","api_key":"HUSHHUSH"}`:                    "XkPqRsTuVw HUSHHUSH",
		`{"input":[{"type":"additional_tools","tools":[{"authorization":"hush-0001"}]}]}`:       "hush-0001",

		`{"messages":[{"content":[{"input":{"page_token":"hush-0001"}}]}],"n":1}`:                               "",
		`{"properties":{"headers":{"type":"object","description":"HTTP-headers"},"api_key":{"type":"string"}}}`: "",
		`{"prompt_cache_key":"session-1","max_tokens":123456789,"secret":"required","headers":`:                 "",
		`{"content":"{\"password\":\"in-a-prompt\"} password: \"in-a-prompt\""}`:                                "",
	} {
		if got := strings.Join(InBody(body), " "); got != want {
			t.Errorf("%s has %q, want %q", body, got, want)
		}
	}
}

func TestInBodyIsBounded(t *testing.T) {
	var many strings.Builder
	for i := range 2 * Most {
		fmt.Fprintf(&many, `"secret":"hush-%04d",`, i)
	}
	if got := len(InBody(many.String())); got != Most {
		t.Errorf("found %d", got)
	}
	if got := InBody(strings.Repeat(`{"headers":`, 1<<18)); got != nil {
		t.Errorf("found %q", got)
	}
}

func FuzzInBody(f *testing.F) {
	f.Add(`{"headers": {"a":"hush-0001"},"secrets":[{"value":"\u00e9"}],"mcp_servers":,"password": tru`)
	f.Fuzz(func(t *testing.T, body string) {
		if slices.ContainsFunc(InBody(body), func(found string) bool { return len(found) < shortest }) {
			t.Error("found a placeholder")
		}
	})
}

func TestInSettingSparesWordsUnlessTheyAreNamedAsCredentials(t *testing.T) {
	value := gjson.Parse(`[{"tier":"priority","password":"swordfish","n":123456789},"a\u0026b-team","short"]`)
	got, want := slices.Compact(InSetting("list", value)), []string{"swordfish", "a&b-team", `a\u0026b-team`}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
