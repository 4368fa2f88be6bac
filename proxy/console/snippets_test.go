package console_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// awkward has whatever ends a string, or expands inside one, in a shell, Python, JavaScript or Go.
const awkward = "it's ''' '''' \"\"\" `date` $(date) ${HOME} $HOME !! \\ \\' \\` \\${x} %s {a,b} \nJSON\n\t\r é 🌍 \u2028 \ufeff \u007f \u202e \\"

// testSnippets runs each snippet, and looks at what the upstream gets.
func testSnippets(t *testing.T, open opener) {
	const key = "fixed-key"
	s := start(t, "chat", published+"keys: ["+key+"]")
	b := open(t, s.url+"/console")
	b.signIn(key)
	b.choose("format", "chat")
	typed := strings.ReplaceAll(quote(awkward), `\u2028`, "\u2028")
	b.put("#editor", `{"model":"smart","seed":12345678901234567,"__proto__":{},"messages":[{"role":"user","content":`+typed+`}]}`)
	b.click("#code")

	for language, command := range map[string][]string{
		"curl": {"sh", "request.sh"}, "python": {"python3", "request.py"}, "javascript": {"node", "request.mjs"}, "go": {"go", "run", "request.go"},
	} {
		b.choose("language", language)
		code := evaluate[string](b, `document.querySelector('#snippet').textContent`)
		t.Run(language, func(t *testing.T) {
			if strings.Contains(code, key) {
				t.Errorf("the key is in the snippet:\n%s", code)
			}
			needed := strings.Replace(command[0], "sh", "curl", 1)
			if _, err := exec.LookPath(needed); err != nil {
				t.Skipf("the snippet is not run: there is no %s on PATH", needed)
			}
			folder := t.TempDir()
			check(t, os.WriteFile(filepath.Join(folder, command[len(command)-1]), []byte(code), 0o600))
			runWith := func(key string) ([]byte, error) {
				run := exec.CommandContext(t.Context(), command[0], command[1:]...)
				run.Dir, run.Env = folder, append(os.Environ(), "TRIGLOT_API_KEY="+key, "no_proxy=127.0.0.1")
				return run.CombinedOutput()
			}
			if output, err := runWith("wrong"); err == nil || !strings.Contains(string(output), "Invalid API key") {
				t.Errorf("with a wrong key it ended with %v, and said: %s", err, output)
			}
			before := len(s.upstream.Requests())
			output, err := runWith(key)
			if err != nil || !strings.Contains(string(output), `"content":"ok"`) {
				t.Fatalf("%v: %s\nfrom:\n%s", err, output, code)
			}
			got := s.upstream.Requests()[before]
			equal(t, "text", got.Get("messages.0.content").Str, awkward)
			equal(t, "a long number, and a name that JavaScript treats apart", got.Get("[seed,__proto__]").Raw, "[12345678901234567,{}]")
		})
	}
	b.checkPage()
}
