package proxy

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/internal/recording"
)

// recorded waits for n recordings, and returns the newest as it is on disk.
func recorded(t *testing.T, folder string, n int) (path string, saved *recording.Recording) {
	t.Helper()
	var paths []string
	eventually(t, "a recording", func() bool {
		paths, _ = filepath.Glob(filepath.Join(folder, "*.json"))
		return len(paths) >= n
	})
	path = paths[len(paths)-1]
	document, _ := os.ReadFile(path)
	saved, err := recording.Parse(document)
	if err != nil || len(paths) != n {
		t.Fatalf("%d recordings, want %d: %v", len(paths), n, err)
	}
	return path, saved
}

func TestARecordingHasEveryAttemptAndWhatTheClientGot(t *testing.T) {
	const outage = `{"error":{"message":"out of memory"}}`
	stream := chatDelta("one") + chatDelta("two") +
		`data: {"choices":[{"delta":{},"finish_reason":"stop"}]}` + "\n\ndata: [DONE]\n\n"
	down := newMock(t, answering(503, outage))
	up := newMock(t, answering(200, stream, "Content-Type", "text/event-stream"))
	folder := filepath.Join(t.TempDir(), "new", "traffic")
	r := start(t, parse(t, "record: %q\nupstreams: {a: {url: %q}, b: {url: %q}}\n"+
		"models: {m: {targets: [{upstream: a}, {upstream: b}]}}", folder, down.URL, up.URL))

	const request = `{"model":"m", "stream":true,"max_tokens":9,"messages":[{"role":"user","content":"h\u00e9"}]}`
	got := r.post("/v1/messages", request, "X-Request-Id", "../up and/away", "Anthropic-Beta", "b1").want(200)
	path, saved := recorded(t, folder, 1)
	if len(saved.Attempts) != 2 {
		t.Fatalf("%d attempts", len(saved.Attempts))
	}
	first, second := saved.Attempts[0], saved.Attempts[1]
	for what, pair := range map[string][2]string{
		"request":        {saved.Client.Request.Text, request},
		"beta flags":     {saved.Client.Request.Headers["Anthropic-Beta"], "b1"},
		"reply":          {saved.Client.Reply.Text, got.body},
		"first attempt":  {fmt.Sprint(first.Upstream, first.Reply.Status, first.Reply.Text), "a503" + outage},
		"second request": {second.Request.Text, up.last().body},
		"second reply":   {second.Reply.Text, stream},
		"id":             {gjson.GetBytes(saved.Summary, "id").Str, "../up and/away"},
	} {
		if pair[0] != pair[1] {
			t.Errorf("%s: got %q, want %q", what, pair[0], pair[1])
		}
	}
	for _, made := range []string{folder, path} {
		if info, _ := os.Stat(made); runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is %v", made, info.Mode())
		}
	}
}

func TestARecordingHoldsNoCredential(t *testing.T) {
	echo := newMock(t, func(w http.ResponseWriter, in *http.Request) {
		said, _ := json.Marshal(fmt.Sprint("bad key: ", in.Header, in.URL))
		w.WriteHeader(http.StatusUnauthorized)
		_, _ = io.WriteString(w, `{"error":{"message":`+strings.ReplaceAll(string(said), "/", `\/`)+`}}`)
	})
	folder := t.TempDir()
	r := start(t, parse(t, `
record: %q
keys: [hush-client-key-0001, hush-other-client-key]
upstreams:
  up:
    url: "%s/v1?api_key=hush-in-query"
    api_key: hush/upstream+key
    headers: {X-Api-Token: hush-in-header}
    body: {tenant: {token: hush-in-body}, priority: 3}`, folder, echo.URL))

	r.post("/v1/chat/completions", question).want(401)
	r.post("/v1/chat/completions?key=hush-client-key-0001",
		`{"model":"m","messages":[{"role":"user","content":"env: hush-other-client-key hush-second-header"}]}`,
		"Authorization", "Bearer hush-client-key-0001", "X-Api-Key", "hush-second-header", "Cookie", "a=hush-cookie")
	path, saved := recorded(t, folder, 1) // of the request that had a key
	document, _ := os.ReadFile(path)
	for line := range strings.Lines(string(document)) {
		if strings.Contains(line, "hush") {
			t.Errorf("the recording has %s", line)
		}
	}
	attempt := saved.Attempts[0]
	if !strings.Contains(attempt.Reply.Text, "bad key") || gjson.Get(attempt.Request.Text, "priority").Int() != 3 {
		t.Errorf("more than the secrets is gone: %+v", attempt)
	}
}

func TestABodyThatIsNotTextIsRecordedExactly(t *testing.T) {
	folder := t.TempDir()
	r := before(t, newMock(t, answering(200, "{}")), fmt.Sprintf("record: %q", folder))
	r.post("/v1/chat/completions", "\xff\xfe{").want(400)
	if _, saved := recorded(t, folder, 1); string(saved.Client.Request.Body()) != "\xff\xfe{" {
		t.Errorf("recorded %+v", saved.Client.Request)
	}
}

func TestRecordingsStayWithinTheirLimitAndSpareOtherFiles(t *testing.T) {
	folder := t.TempDir()
	other := filepath.Join(folder, "0-notes.txt")
	if err := os.WriteFile(other, make([]byte, 1<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	long := fmt.Sprintf(`{"model":"m","messages":[{"role":"user","content":"%s"}]}`, strings.Repeat("é", 20_000))
	for range 2 { // the second finds the files of the first
		r := before(t, newMock(t, answering(200, chatAnswer)),
			fmt.Sprintf("record: %q\nlimits: {recordings: 128KiB}", folder))
		for i := range 10 {
			r.post("/v1/chat/completions", long, "X-Request-Id", fmt.Sprint("n", i)).want(200)
		}
		r.line(10)
		_ = r.Shutdown(t.Context())
	}
	paths, _ := filepath.Glob(filepath.Join(folder, "2*"))
	var total int64
	for _, path := range paths {
		info, _ := os.Stat(path)
		total += info.Size()
	}
	newest, saved := recorded(t, folder, len(paths))
	if _, err := os.Stat(other); err != nil || total > 128<<10 || len(paths) < 2 || !strings.Contains(newest, "-n9-") {
		t.Errorf("%d bytes in %v; the other file: %v", total, paths, err)
	}
	request := saved.Client.Request
	if !request.Truncated || request.Text == "" || !strings.HasPrefix(long, request.Text) {
		t.Errorf("a body over its limit is recorded as %.80v", request)
	}
}

func TestADiskThatFailsFailsNoRequest(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "traffic")
	up := newMock(t, answering(200, chatAnswer))
	r := before(t, up, fmt.Sprintf("record: %q", folder))
	if os.Remove(folder) != nil || os.WriteFile(folder, nil, 0o600) != nil {
		t.Fatal("cannot put a file in the folder's place")
	}
	r.post("/v1/chat/completions", question).want(200)
	eventually(t, "a warning", func() bool { return r.logs.FilterMessage("a request was not recorded").Len() == 1 })

	err := r.Reload(parse(t, "upstreams: {up: {url: %q}}\nrecord: %q", up.URL, filepath.Join(folder, "below")))
	if err == nil || !strings.Contains(err.Error(), "cannot record in") {
		t.Errorf("a folder that cannot be made gives %v", err)
	}
	_ = os.Remove(folder)
	r.post("/v1/chat/completions", question).want(200)
	recorded(t, folder, 1)
}

func TestAReloadTurnsRecordingOn(t *testing.T) {
	folder, up := t.TempDir(), newMock(t, answering(200, chatAnswer))
	r := before(t, up, "")
	r.post("/v1/chat/completions", question).want(200)
	if err := r.Reload(parse(t, "upstreams: {up: {url: %q}}\nrecord: %q", up.URL, folder)); err != nil {
		t.Fatal(err)
	}
	r.get("/console/api/session").want(200)
	r.post("/v1/embeddings", `{"model":"e","input":"x"}`).want(200)
	if _, saved := recorded(t, folder, 1); saved.Attempts[0].Path != "/embeddings" {
		t.Errorf("recorded %+v", saved)
	}
}

func TestCredentialsInBodiesAreBlankedWhereverTheyAreQuoted(t *testing.T) {
	echo := newMock(t, func(w http.ResponseWriter, in *http.Request) {
		body, _ := io.ReadAll(in.Body)
		said, _ := json.Marshal("unacceptable: " + string(body))
		answering(http.StatusConflict, `{"error":{"type":"conflict","message":`+string(said)+`}}`)(w, in)
	})
	const tools = `"tools":[{"type":"mcp","server_label":"priority","authorization":"hush-token",` +
		`"headers":{"X-Team":"Bearer hush/header"}}]`
	for format, request := range map[string]string{
		"responses": `{"model":"m","input":"hi",` + tools + `}`,
		"messages": `{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"priority"}],` +
			`"mcp_servers":[{"type":"url","name":"n","url":"https://a.test","authorization_token":"hush-token"}]}`,
	} {
		folder := t.TempDir()
		r := start(t, parse(t, `
record: %q
upstreams: {up: {url: %q, format: %s, body: {user: hush&upstream, service_tier: priority}}}
models: {m: {targets: {body: {labels: [hush-target]}}}}`, folder, echo.URL, format))
		shown := r.post("/v1/"+format, request).want(http.StatusConflict, "unacceptable", "priority").body
		path, saved := recorded(t, folder, 1)
		document, _ := os.ReadFile(path)
		shown += string(document) + r.get("/console/api/recent").want(http.StatusOK, "unacceptable").body
		if sent := echo.last().body; strings.Count(sent, "hush") < 3 || strings.Contains(shown, "hush") {
			t.Errorf("%s was sent, and is shown as %s", sent, shown)
		}
		if !strings.Contains(saved.Client.Request.Text, `"priority"`) {
			t.Errorf("an ordinary word is gone from %s", saved.Client.Request.Text)
		}
	}
}

func TestCredentialsAreBlankedInAnErrorThatComesWith200(t *testing.T) {
	const said = `"message":"the server refused hush-token and sid=hush-cookie; lang=en"`
	for stream, serve := range map[bool]http.HandlerFunc{
		false: answering(http.StatusOK, `{"error":{`+said+`}}`),
		true:  answering(http.StatusOK, `data: {"type":"error",`+said+"}\n\n", "Content-Type", "text/event-stream"),
	} {
		folder := t.TempDir()
		r := start(t, parse(t, "record: %q\nupstreams: {up: {url: %q, format: responses}}",
			folder, newMock(t, serve).URL))
		shown := r.post(responsesPath, fmt.Sprintf(`{"model":"m","stream":%v,"input":"hi","tools":[{"type":"mcp",`+
			`"server_label":"x","authorization":"hush-token","headers":{"Cookie":"sid=hush-cookie; lang=en"}}]}`,
			stream)).want(http.StatusBadGateway, "the server refused").body
		path, _ := recorded(t, folder, 1)
		document, _ := os.ReadFile(path)
		shown += string(document) + r.get("/console/api/recent").want(http.StatusOK, "the server refused").body
		if strings.Contains(shown, "hush") {
			t.Errorf("a credential is shown in %s", shown)
		}
	}
}

func TestACallsArgumentsAreRecordedWhateverTheirNames(t *testing.T) {
	const request = `{"model":"m","max_tokens":9,"messages":[{"role":"user","content":"Go on."},{"role":"assistant",` +
		`"content":[{"type":"tool_use","id":"a","name":"list","input":{"page_token":"CiAKGj0001"}}]},` +
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"a","content":"ok"}]}]}`
	folder, up := t.TempDir(), newMock(t, answering(http.StatusOK, chatAnswer))
	r := start(t, parse(t, "record: %q\nupstreams: {up: {url: %q}}", folder, up.URL))
	r.post(messagesPath, request).want(http.StatusOK)
	if _, saved := recorded(t, folder, 1); saved.Client.Request.Text != request {
		t.Errorf("recorded %s", saved.Client.Request.Text)
	}
}
