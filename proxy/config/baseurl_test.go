package config

import (
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/translate"
)

func TestBaseURLLeadsToTheDocumentedEndpoint(t *testing.T) {
	const azureHost = "https://r.openai.azure.com"
	for _, tc := range []struct{ given, format, want, dialect string }{
		{"http://h/v1", "", "http://h/v1/chat/completions", ""},
		{"http://h/v1/", "", "http://h/v1/chat/completions", ""},
		{"http://h/api/v4", "", "http://h/api/v4/chat/completions", ""},
		{"http://h", "", "http://h/v1/chat/completions", ""},
		{" HTTP://H:81// ", "responses", "http://h:81/v1/responses", ""},
		{"http://h/a%2Fb/openai", "", "http://h/a%2Fb/openai/chat/completions", ""},
		{"localhost:1234", "", "http://localhost:1234/v1/chat/completions", ""},
		{"[::1]:1234/v1", "", "http://[::1]:1234/v1/chat/completions", ""},

		{"http://h/chat/completions", "", "http://h/chat/completions", ""},
		{"http://h/v1/messages/", "", "http://h/v1/messages", ""},
		{"http://h/v1/chat/completions", "responses", "http://h/v1/responses", ""},
		{"https://api.openai.com/v1/chat/completions", "", "https://api.openai.com/v1/chat/completions", "openai"},

		{"http://h", "messages", "http://h/v1/messages", ""},
		{"http://h/v1", "messages", "http://h/v1/messages", ""},
		{"http://h/api/anthropic", "messages", "http://h/api/anthropic/v1/messages", ""},
		{"http://h/Anthropic/", "", "http://h/Anthropic/v1/messages", ""},
		{"http://h/anthropic/v1", "", "http://h/anthropic/v1/messages", ""},
		{"http://h/anthropic/v1", "chat", "http://h/anthropic/v1/chat/completions", ""},
		{"https://api.deepseek.com/anthropic", "", "https://api.deepseek.com/anthropic/v1/messages", "deepseek"},

		{"OpenAI", "", "https://api.openai.com/v1/responses", "openai"},
		{"openai", "chat", "https://api.openai.com/v1/chat/completions", "openai"},
		{"api.anthropic.com", "", "https://api.anthropic.com/v1/messages", "anthropic"},
		{"https://api.groq.com/", "", "https://api.groq.com/openai/v1/chat/completions", "groq"},
		{"shannon", "", "https://api.shannon-ai.com/v1/chat/completions", "shannon"},

		{azureHost, "", azureHost + "/openai/v1/chat/completions", "azure"},
		{azureHost + "/openai/", "responses", azureHost + "/openai/v1/responses", "azure"},
		{azureHost + "/openai/responses?api-version=1", "", azureHost + "/openai/responses?api-version=1", "azure"},
		{azureHost + "/openai/deployments/D?api-version=1", "",
			azureHost + "/openai/deployments/D/chat/completions?api-version=1", "azure"},
	} {
		u := mustLoad(t, "", vars{"TRIGLOT_FORMAT": tc.format}, vars{"upstream": tc.given}).Upstreams[0]
		got := u.URL.Scheme + "://" + u.URL.Host + u.URL.EscapedPath() + u.Format.Path(translate.Generate)
		got = strings.TrimSuffix(got+"?"+u.URL.RawQuery, "?")
		if got != tc.want || u.Dialect != tc.dialect {
			t.Errorf("%q: got %s (%q), want %s (%q)", tc.given, got, u.Dialect, tc.want, tc.dialect)
		}
	}
}

func TestBadBaseURLs(t *testing.T) {
	for given, want := range map[string]string{
		"":                      "expected a URL",
		"gpu.internal:8000":     "starts with http:// or https://",
		"ftp://h":               "must start with http://",
		"http://h:99999":        "out of range",
		"http://u:SECRET@h":     "user name",
		"http://h/%zz?k=SECRET": "expected a URL",
		"http://api.openai.com": "in the clear",
		"azure":                 "your resource's URL",
		"https://r.openai.azure.com/openai/deployments/D": "api-version",
	} {
		_, err := loadIn(t, "", "", nil, vars{"upstream": given})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q: got %v, want %s", given, err, want)
		}
	}
}

func TestLocalServersDoNotShareAnOrigin(t *testing.T) {
	c := mustLoad(t, "upstreams: {a: vllm, b: ollama, c: anthropic}\nmodels: {m: {targets: {upstream: a}}}", nil, nil)
	equal(t, "origins", []string{c.Upstreams[0].Origin, c.Upstreams[1].Origin, c.Upstreams[2].Origin},
		[]string{"a", "b", "api.anthropic.com"})
}
