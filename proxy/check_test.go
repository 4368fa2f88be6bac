package proxy

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// chatServer has one model, wants one key, and answers as such servers do.
func chatServer(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	handler := answering(200, chatAnswer)
	switch model := gjson.GetBytes(body, "model").Str; {
	case r.URL.Path != chatPath && r.URL.Path != "/v1/models":
		handler = http.NotFound
	case r.Header.Get("Authorization") != "Bearer right-key":
		handler = answering(401, `{"error":{"message":"bad key `+r.Header.Get("Authorization")+`"}}`)
	case r.Method == http.MethodGet:
		handler = answering(200, `{"data":[{"id":"real"}]}`)
	case model == "":
		handler = answering(400, `{"error":{"message":"name a model"}}`)
	case model != "real":
		handler = answering(404, `{"error":{"message":"no such thing"}}`)
	}
	handler(w, r)
}

func TestCheckSaysWhatIsWrong(t *testing.T) {
	up, secure := newOpenMock(t, chatServer).URL, httptest.NewUnstartedServer(nil)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	closed := httptest.NewServer(nil)
	closed.Close()
	for name, test := range map[string]struct {
		url, settings, model string
		ok                   bool
		want                 string
	}{
		"right":          {up, "api_key: right-key", "real", true, "answered"},
		"no model":       {up, "api_key: right-key", "", true, "name a model"},
		"key passed on":  {up, "pass_key: true", "real", true, "passed on"},
		"wrong key":      {up, "api_key: wrong-key", "real", false, "refused the key"},
		"wrong key only": {up, "api_key: wrong-key", "", false, "refused the key"},
		"no key":         {up, "pass_key: false", "real", false, "none is set"},
		"wrong model":    {up, "api_key: right-key", "fake", false, "It lists real."},
		"wrong format":   {up, "api_key: right-key, format: responses", "real", false, "set the format to chat"},
		"wrong path":     {up + "/api", "api_key: right-key", "real", false, "check the URL"},
		"not running":    {closed.URL, "", "real", false, "is running"},
		"not TLS":        {strings.Replace(up, "http", "https", 1), "", "real", false, "try http://"},
		"untrusted":      {secure.URL, "", "real", false, "ca_file"},
	} {
		t.Run(name, func(t *testing.T) {
			if test.model != "" {
				test.model = "models: {" + test.model + ": {targets: [{upstream: up}]}}"
			}
			findings := Check(t.Context(),
				parse(t, "upstreams: {up: {url: %q, %s}}\n%s", test.url, test.settings, test.model))
			if len(findings) != 1 || findings[0].OK != test.ok || !strings.Contains(findings[0].Text, test.want) ||
				strings.Contains(findings[0].Text, "wrong-key") {
				t.Errorf("got %+v", findings)
			}
		})
	}
}
