package proxy

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

func TestStalledUploadsLeaveRoomForOthers(t *testing.T) {
	const length = 1 << 20
	for name, sent := range map[string]int{"at once": 1, "near the end": length - 1} {
		t.Run(name, func(t *testing.T) {
			r := before(t, newMock(t, answering(200, chatAnswer)), "limits: {buffered: 4MiB}")
			for i := range 8 {
				w := r.dial(rawHead("1.1", length, ""))
				go fmt.Fprint(w, strings.Repeat(" ", sent))
				eventually(t, "the upload is held or shed", func() bool {
					shed := r.logs.FilterMessage("request").Len()
					return int(r.budget.Held()) >= (i+1-shed)*sent && int(r.open.Load()) == i+1-shed
				})
			}
			if held := r.budget.Held(); sent == 1 && held > 8*16<<10 {
				t.Errorf("%d bytes are held for 8 that were sent", held)
			}
			r.post(chatPath, padded(200_000)).want(200)
		})
	}
}

func TestJSONInsideAStringCountsAsText(t *testing.T) {
	rows := strconv.Quote("[" + strings.Repeat(`{"a":1},`, 20_000) + "{}]")
	body := `{"model":"m","max_tokens":9,"messages":[{"role":"user","content":` + rows + `},{"role":"assistant",` +
		`"tool_calls":[{"id":"c","type":"function","function":{"name":"f","arguments":` + rows + `}}]}]}`
	up := newMock(t, mute)
	r := start(t, parse(t, "upstreams: {up: {url: %q, format: messages}}", up.URL))
	r.dial(strings.Replace(rawPost(body), messagesPath, chatPath, 1))
	eventually(t, "the request is sent", func() bool { return up.calls() == 1 })
	if held := int(r.budget.Held()); held > 5*len(body)/2 {
		t.Errorf("%d bytes are held for a body of %d", held, len(body))
	}
}

func TestWhatAnOpenStreamKeepsCountsAsBuffered(t *testing.T) {
	const size = 500_000
	long := strings.Repeat("x", size)
	for name, test := range map[string]struct {
		path, members string
		keeps         bool
	}{
		"input to store":       {responsesPath, `"input":"` + long + `"`, true},
		"instructions to echo": {responsesPath, `"store":false,"input":"hi","instructions":"` + long + `"`, true},
		"a tool's schema": {messagesPath, `"max_tokens":9,"messages":[{"role":"user","content":"hi"}],` +
			`"tools":[{"name":"f","input_schema":{"type":"object","description":"` + long + `"}}]`, true},
		"nothing": {responsesPath, `"store":false,"input":"` + long + `"`, false},
	} {
		t.Run(name, func(t *testing.T) {
			r := before(t, newMock(t, pausing(nil)), "limits: {buffered: 2300000}")
			body, opened := `{"model":"m","stream":true,`+test.members+`}`, 0
			for range 6 {
				response, err := r.begin(t.Context(), http.MethodPost, test.path, strings.NewReader(body))
				if err != nil {
					t.Fatal(err)
				}
				defer response.Body.Close()
				if response.StatusCode == http.StatusOK {
					opened++
				}
				eventually(t, "the body is freed", func() bool {
					return r.budget.Held() < int64(opened+1)*size-size/2 && (test.keeps || r.budget.Held() < size)
				})
			}
			if want := map[bool]int{true: 3, false: 6}[test.keeps]; opened != want {
				t.Errorf("%d streams opened, want %d", opened, want)
			}
		})
	}
}

func TestWhatIsKeptOfAnUpstreamsStreamCountsAsBuffered(t *testing.T) {
	text := strings.Repeat("x", 10_000)
	for name, test := range map[string]struct{ start, piece string }{
		"text for the last event": {"", chatDelta(text)},
		"a frame with no end":     {chatDelta("a") + "data: ", text},
	} {
		t.Run(name, func(t *testing.T) {
			r := before(t, newMock(t, func(w http.ResponseWriter, request *http.Request) {
				emit(w, test.start+strings.Repeat(test.piece, 300))
				mute(w, request)
			}), "limits: {buffered: 1MiB}")
			r.dial(rawHead("1.1", 100, "") + "{") // one that is alone is never shed
			eventually(t, "another request is open", func() bool { return r.budget.Held() > 0 })
			r.post(responsesPath, `{"model":"m","stream":true,"input":"hi"}`).want(200, "response.failed", "buffered bytes")
		})
	}
}

func TestStoredHistoryIsLoadedOnlyUpToTheLimit(t *testing.T) {
	r := start(t, parse(t, `
upstreams: {up: {url: %q}}
store: ":memory:"
allow_keyless: true
limits: {body: 100KB, buffered: 200KB}`, newMock(t, answering(200, chatAnswer)).URL))
	var references []string
	for range 3 {
		a := r.post(responsesPath, `{"model":"m","input":"`+strings.Repeat("x", 80_000)+`"}`).want(200)
		references = append(references, `{"type":"item_reference","id":"`+a.field("output.0.id")+`"}`)
	}
	r.post(responsesPath, `{"model":"m","input":[`+strings.Join(references[:2], ",")+`]}`).want(200)
	r.post(responsesPath, `{"model":"m","input":[`+strings.Join(references, ",")+`]}`).want(413, "stored responses")
}
