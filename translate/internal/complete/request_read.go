package complete

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// speaker finds the mark that begins a turn. The first one's blank line is often left out.
var speaker = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^\s*|\n\r?\n)(Human|Assistant):`)
})

const maxTurns = 100_000

func readRequest(r *model.Reader) *model.Error {
	for _, name := range [...]string{"prompt", "max_tokens_to_sample"} {
		if !r.Root.Get(name).Given() {
			return model.MissingField(r.Root, name)
		}
	}
	for name, v := range r.Root.Members() {
		switch name {
		case "model":
			r.Model = v.Text()
		case "prompt":
			readTranscript(r, v.Name())
		case "max_tokens_to_sample":
			r.ReadLimit(v)
		case "stop_sequences":
			r.ReadStops(v)
		case "stream":
			r.Stream = v.True()
		case "metadata":
			r.User = r.String(v.Get("user_id"))
			r.Rest(name, v, "user_id")
		}
	}
	return nil
}

// readTranscript cuts a prompt into turns. What comes before the first is the system prompt,
// unless no Human speaks at all. What follows the last "Assistant:" is for the model to continue.
func readTranscript(r *model.Reader, prompt string) {
	marks := speaker().FindAllStringSubmatchIndex(prompt, maxTurns+1)
	if len(marks) > maxTurns {
		r.Reject(r.Root.Get("prompt"), "has more than "+strconv.Itoa(maxTurns)+" turns")
		return
	}
	role, start := model.User, 0
	if slices.ContainsFunc(marks, func(mark []int) bool { return roleAt(prompt, mark) == model.User }) {
		role = model.System
	}
	for _, mark := range marks {
		addTurn(r, role, prompt[start:mark[0]])
		role, start = roleAt(prompt, mark), mark[1]
	}
	r.Prefill = addTurn(r, role, prompt[start:]) && role == model.Assistant
}

func roleAt(prompt string, mark []int) model.Role {
	if prompt[mark[2]:mark[3]] == "Human" {
		return model.User
	}
	return model.Assistant
}

// addTurn reports whether there was anything to add.
func addTurn(r *model.Reader, role model.Role, text string) bool {
	text = strings.TrimSpace(text)
	if text != "" {
		r.AddText(role, r.Arena.Keep(r.Arena.Buf.Escape(text)))
	}
	return text != ""
}
