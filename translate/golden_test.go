package translate_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"regexp"
	"testing"

	"github.com/triglot-proxy/triglot/translate"
)

var update = flag.Bool("update", false, "rewrite the golden files and docs/routes.md")

func golden(t *testing.T, path string, got []byte) {
	t.Helper()
	if *update {
		if err := os.WriteFile(path, got, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if want := read(t, path); !bytes.Equal(got, want) {
		t.Errorf("%s differs; run go test ./translate -update and review the change. Got:\n%s", path, got)
	}
}

func read(t testing.TB, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
}

func sampleRequest(t testing.TB, format translate.Format) string {
	return string(read(t, fmt.Sprintf("testdata/golden/request.%s.json", format)))
}

func sampleStream(t testing.TB, format translate.Format) []byte {
	return read(t, fmt.Sprintf("testdata/golden/stream.%s.sse", format))
}

var (
	mintedID = regexp.MustCompile(`(chatcmpl-|msg_|resp_|rs_|fc_|ctc_|ws_|triglot)[0-9a-f]{32}`)
	clock    = regexp.MustCompile(`("(?:created|created_at|completed_at)":)\d+`)
)

// steady blanks what differs from one reply to the next.
func steady(reply []byte) []byte {
	return clock.ReplaceAll(mintedID.ReplaceAll(reply, []byte("${1}ID")), []byte("${1}0"))
}

func TestGolden(t *testing.T) {
	eachRoute(t, func(t *testing.T, client, upstream translate.Format) {
		if client == upstream {
			if sent, x := translated(t, client, sampleRequest(t, client), to(upstream)); client != chat && sent+"\n" != sampleRequest(t, client) || x.Dropped() != "" {
				t.Errorf("a request of the upstream's own format became %s", sent)
			}
			return
		}
		sent, x := translated(t, client, sampleRequest(t, client), to(upstream))
		request := bytes.NewBufferString(fmt.Sprintf("dropped: %s\nchanged: %s\n\n", x.Dropped(), x.Changed()))
		if err := json.Indent(request, []byte(sent+"\n"), "", "  "); err != nil {
			t.Fatal(err)
		}
		golden(t, fmt.Sprintf("testdata/golden/request.%s.to-%s.txt", client, upstream), request.Bytes())

		reply := feed(translate.NewExchange(client, upstream, true), sampleStream(t, upstream), 4096)
		golden(t, fmt.Sprintf("testdata/golden/stream.%s.to-%s.sse", upstream, client), steady(reply))
	})
}
