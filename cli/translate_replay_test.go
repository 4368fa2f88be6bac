package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/internal/fakeupstream"
)

// record has `triglot run` save one request to the upstream, and returns the file and its text.
func record(t *testing.T, upstream *fakeupstream.Server, settings string) (path, document string) {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "traffic")
	file := writeFile(t, filepath.Join(t.TempDir(), "c.yaml"),
		"upstreams: {up: {url: "+upstream.URL+"/v1, "+settings+"}}")
	got := invoke("", append([]string{"run", "-c", file, "--record", folder}, tool(t, "m")...)...)
	paths, _ := filepath.Glob(filepath.Join(folder, "*"))
	if len(paths) != 1 {
		t.Fatalf("recorded %v: %s", paths, got.stderr)
	}
	text, _ := os.ReadFile(paths[0])
	return paths[0], string(text)
}

func TestTranslateRepeatsWhatARecordingHolds(t *testing.T) {
	upstream := fakeupstream.Start(t, "chat")
	upstream.Lenient()
	upstream.Queue(
		fakeupstream.Failure("chat", 400,
			"Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
		fakeupstream.Say(fakeupstream.Text("As recorded.")))
	path, document := record(t, upstream, "body: {priority: 3, tenant: acme}, profile: {efforts: [low, high]}")

	sent := gjson.Get(document, "attempts.#.request.body").Array()
	if len(sent) != 2 || sent[0].Str == sent[1].Str {
		t.Fatalf("the attempts are %v", sent)
	}
	for want, flags := range map[string][]string{sent[1].Str: {path}, sent[0].Str: {"--attempt", "1", path}} {
		if got := invoke("", append([]string{"translate"}, flags...)...); got.stdout != want+"\n" {
			t.Errorf("%v gives %+v, want %s", flags, got, want)
		}
	}
	contains(t, invoke(document, "translate", "--reply").stdout, `"type":"message"`, "As recorded.")
	contains(t, invoke("\ufeff\r\n"+document, "translate", "--to", "responses").stdout, `"input"`)
	if got := invoke(document, "translate", "--reply", "--attempt", "1"); got.status != exitFailure {
		t.Errorf("the refusal gives %+v", got)
	}

	for want, got := range map[string]outcome{
		"the recording has 2": invoke(document, "translate", "--attempt", "3"),
		"damaged":             invoke(document[:len(document)/2], "translate"),
		"a newer triglot":     invoke(strings.Replace(document, `recording": 1`, `recording": 2`, 1), "translate"),
		"--from and --to":     invoke("{}", "translate", "--to", "chat"),
		"only for a file":     invoke("{}", "translate", "--from", "chat", "--to", "chat", "--reply"),
	} {
		if got.status == 0 || !strings.Contains(got.stderr, want) {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}
