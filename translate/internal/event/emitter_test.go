package event

import (
	"fmt"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// transcript writes each block as name(text), with a ! if it is malformed.
type transcript struct{ strings.Builder }

func (t *transcript) Start(b Block)              { fmt.Fprintf(t, "%s(", b.Name) }
func (t *transcript) Delta(text jsonbuf.Escaped) { t.WriteString(jsonbuf.Decoded(text)) }
func (t *transcript) Annotate(Annotation)        { t.WriteString("^") }
func (t *transcript) Finish(Ending)              { t.WriteString(".") }

func (t *transcript) Stop(end End) {
	t.WriteString(")")
	if end.Malformed {
		t.WriteString("!")
	}
}

func started(limit int) (*Emitter, *Status, *transcript) {
	e, status, out := new(Emitter), &Status{MaxBytes: limit}, new(transcript)
	e.Start(out, status, new(model.Offer))
	return e, status, out
}

func TestInterleavedBlocksComeOutInTurn(t *testing.T) {
	e, _, out := started(1 << 20)
	first := e.OpenCall(model.Function, "1", "", "f")
	first.Arguments(`{\"a\":`)
	second := e.OpenCall(model.Function, "2", "", "g")
	second.Arguments(`{\"b\":2}`)
	e.Prose(model.Text, "late")
	if got := out.String(); got != `f({"a":` || !e.Holding() {
		t.Errorf("before the first call ends: %s", got)
	}
	first.Arguments("1}")
	e.Finish(Ending{})
	if got := out.String(); got != `f({"a":1})g({"b":2})(late).` || e.Holding() {
		t.Errorf("got %s", got)
	}
}

func TestArgumentsHaveOneReadingOrNone(t *testing.T) {
	for want, fragments := range map[string][]string{
		`f({"a":{"a":1}}).`:             {`{"a":`, `{"a":1}`, `}`},
		`f({"a":{"a":{"a":1}}}).`:       {`{"a":`, `{"a":`, `{"a":1}`, `}}`},
		`f({"a":12}).`:                  {`{`, `{"a"`, `{"a":`, `{"a":1`, `{"a":12}`},
		`f({"a":"x\ny"}).`:              {`{"a":"x`, "\ny", `"}`},
		`f({"a":"\\d"}).`:               {`{"a":"\`, `d"}`},
		`f({"b":1}).`:                   {`{}{"b":1}`},
		`f({"c":1}).`:                   {"```json\n", `{"c":1}`, "\n```"},
		`f({"d":1}).`:                   {`{"d":1}{"d": 1}`},
		`f({"a":1)!.`:                   {`{"a":1`},
		`f({"a":1},"b":2})!.`:           {`{"a":1}`, `,"b":2}`},
		`f({"a":"say "hi" to them"})!.`: {`{"a":"say "hi" to them"}`},
	} {
		e, _, out := started(1 << 20)
		call := e.OpenCall(model.Function, "1", "", "f")
		for _, fragment := range fragments {
			call.Arguments(jsonbuf.Encoded(fragment))
		}
		e.Finish(Ending{})
		if got := out.String(); got != want {
			t.Errorf("%q gave %s, want %s", fragments, got, want)
		}
	}
}

func TestWhatWaitsIsBounded(t *testing.T) {
	e, status, _ := started(4096)
	e.OpenCall(model.Function, "1", "", "f").Arguments("{")
	e.Prose(model.Text, jsonbuf.Escaped(strings.Repeat("x", 4096)))
	if status.Err == nil {
		t.Error("text behind an open call was kept without limit")
	}
}

func FuzzArguments(f *testing.F) {
	f.Add(`{"a":"b`, "\n", `"}`)
	f.Add(`"{\"a\"`, `:1}"`, ``)
	f.Add(`{"a`, `{"a":1}`, `{}`)
	f.Fuzz(func(t *testing.T, a, b, c string) {
		e, _, out := started(1 << 20)
		call := e.OpenCall(model.Function, "1", "", "f")
		for _, fragment := range []string{a, b, c} {
			call.Arguments(jsonbuf.Encoded(strings.ToValidUTF8(fragment, "")))
		}
		e.Finish(Ending{})
		arguments, sound := strings.CutSuffix(strings.TrimPrefix(out.String(), "f("), ").")
		if sound && strings.TrimSpace(arguments) != "" && !new(outline.Doc).IsObject(arguments) {
			t.Errorf("%q passed for an object", arguments)
		}
	})
}
