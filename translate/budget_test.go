package translate_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// A tally is a Budget that notes the most that was reserved at once. Its room is endless if zero.
type tally struct{ room, held, peak int }

func (b *tally) Reserve(bytes int) bool {
	if b.room > 0 && b.held+bytes > b.room {
		return false
	}
	b.held += bytes
	b.peak = max(b.peak, b.held)
	return true
}

func (b *tally) Return(bytes int) { b.held -= bytes }

// A cost is what it took to translate a request.
type cost struct {
	sent, reserved int
	allocated      int // garbage included, so more than the peak
	refusal        *translate.Error
}

func costOf(client translate.Format, body []byte, target translate.Target, referenced ...translate.Turn) cost {
	var before, after runtime.MemStats
	var budget tally
	var sent []byte
	runtime.ReadMemStats(&before)
	request, err := translate.ParseRequest(client, body, translate.ParseOptions{Budget: &budget})
	if err == nil && referenced != nil {
		err = request.Resume(nil, referenced)
	}
	if err == nil {
		sent, _, err = request.Translate(nil, &target)
	}
	runtime.ReadMemStats(&after) // nothing is released, so that no later request finds its memory in a pool
	refusal, _ := errors.AsType[*translate.Error](err)
	return cost{len(sent), budget.peak, int(after.TotalAlloc - before.TotalAlloc), refusal}
}

// check holds a cost to the limits that the docs state, and to what the Budget was told. The
// last allows for garbage: slices grow by copying, and a schema can be rewritten more than once.
func (c cost) check(t *testing.T, what string, size int) {
	t.Helper()
	if c.sent > 16*size+1<<20 || c.reserved > 32*size+32<<20 || c.allocated > 6*(c.reserved+2*size)+1<<20 {
		t.Errorf("%s, %d bytes: %+v", what, size, c)
	}
}

// A place is somewhere in a decoded JSON document, whose values are of any type.
type place struct {
	path  string
	value any
	set   func(any)
}

func placesIn(path string, value any) (places []place) {
	add := func(path string, child any, set func(any)) {
		places = append(append(places, place{path, child, set}), placesIn(path, child)...)
	}
	switch parent := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(parent)) {
			add(path+"."+key, parent[key], func(v any) { parent[key] = v })
		}
	case []any:
		for i, child := range parent {
			add(fmt.Sprint(path, ".", i), child, func(v any) { parent[i] = v })
		}
	}
	return places
}

// many returns a long list: of one element with its names and ids numbered, or of something tiny.
func many(random *rand.Rand, element any) (list []json.RawMessage) {
	text, _ := json.Marshal(element)
	if tiny := []string{"{}", "0", `"a"`, `{"role":"user","content":"a"}`}; random.IntN(2) == 0 {
		text = []byte(tiny[random.IntN(len(tiny))])
	}
	for i := range 60_000 / len(text) {
		numbered := bytes.ReplaceAll(text, []byte(`"name":"`), fmt.Appendf(nil, `"name":"n%d`, i))
		list = append(list, bytes.ReplaceAll(numbered, []byte(`id":"`), fmt.Appendf(nil, `id":"i%d`, i)))
	}
	return list
}

// stretch makes one list of a request long, and then some strings outside it, so that any product of the two shows.
func stretch(random *rand.Rand, sample string, listNumber int) (body []byte, what string) {
	var root any
	_ = json.Unmarshal([]byte(sample), &root)
	lists := slices.DeleteFunc(placesIn("", root), func(p place) bool {
		list, _ := p.value.([]any)
		return len(list) == 0
	})
	chosen := lists[listNumber%len(lists)]
	elements := chosen.value.([]any)
	chosen.set(many(random, elements[random.IntN(len(elements))]))
	what = chosen.path
	for _, p := range placesIn("", root) {
		kind := strings.HasSuffix(p.path, ".type") || strings.HasSuffix(p.path, ".role")
		if text, isText := p.value.(string); isText && !kind && random.IntN(6) == 0 {
			p.set(text + strings.Repeat("n", 20_000))
			what += " " + p.path
		}
	}
	body, _ = json.Marshal(root)
	return body, what
}

// What the samples lack: the parts that a translation repeats or spells out.
const repeatingParts = `{"model":"m","instructions":"i","metadata":{"k":"v"},"tools":[
{"type":"namespace","name":"ns","description":"d",
 "tools":[{"type":"function","name":"f"},{"type":"custom","name":"c"}]},
{"type":"function","name":"g","parameters":{"$defs":{"a":{"description":"d","enum":["e"]}},
 "type":"object","properties":{"p":{"anyOf":[{"$ref":"#/$defs/a"},{}]}},"allOf":[{"$ref":"#/$defs/a"}]}}],
"input":[{"role":"user","content":[{"type":"input_text","text":"t"}]},
{"type":"function_call","call_id":"c","namespace":"ns","name":"f","arguments":"{}"},
{"type":"function_call_output","call_id":"c","output":[{"type":"input_image","image_url":"data:image/png;base64,AA"}]},
{"role":"developer","content":"late"}]}`

func TestMemoryAndUpstreamBytesStayWithinAMultipleOfTheRequest(t *testing.T) {
	samples := []struct {
		format translate.Format
		body   string
	}{
		{chat, sampleRequest(t, chat)}, {messages, sampleRequest(t, messages)},
		{responses, sampleRequest(t, responses)}, {responses, repeatingParts},
	}
	plainest := toDialect(chat, "", "m")
	p := plainest.Profile
	p.PassThrough, p.Tools, p.Images, p.SystemRole, p.LateSystem, p.JSONSchema = false, false, false, false, false, false
	p.PlainContent, p.UserAtEnds, p.Schemas = true, true, profile.SchemasMinimal
	targets := []translate.Target{
		plainest, to(translate.Ollama),
		to(chat), to(messages), to(responses), toDialect(chat, "gemini", "gemini-3-pro"), toDialect(chat, "mistral", "m"),
	}
	random, translated, tooLarge := rand.New(rand.NewPCG(1, 2)), 0, 0
	const cases = 160
	for i := range cases {
		sample, target := samples[i%len(samples)], targets[random.IntN(len(targets))]
		body, what := stretch(random, sample.body, i/len(samples))
		c := costOf(sample.format, body, target)
		c.check(t, fmt.Sprintf("case %d, %v to %v, stretching %s", i, sample.format, target.Format, what), len(body))
		if c.refusal == nil {
			translated++
		} else if c.refusal.Status == 413 {
			tooLarge++
		}
	}
	if translated < cases/3 {
		t.Errorf("only %d cases were translated, and %d were too large", translated, tooLarge)
	}
}

func repeated(count int, element string) string {
	return strings.Repeat(element+",", count-1) + element
}

func TestAProductIsRefusedBeforeItIsBuilt(t *testing.T) {
	long := strings.Repeat("n", 100_000)
	turn := translate.Turn{ID: "resp_1", Input: []byte("[]"), Response: []byte(
		`{"output":[{"id":"msg_1","type":"message","role":"assistant","content":"` + long + `"}]}`)}
	references := func(count int) []byte {
		return []byte(`{"model":"m","input":[` + repeated(count, `{"type":"item_reference","id":"msg_1"}`) + `]}`)
	}
	var tools []string
	for i := range 2000 {
		tools = append(tools, fmt.Sprintf(`{"type":"function","name":"f%d"}`, i))
	}
	namespace := `"tools":[{"type":"namespace","name":"` + long + `","tools":[` + strings.Join(tools, ",") + `]}]`
	overriding := to(chat)
	overriding.Overrides = []translate.Override{{Path: "messages.#.content", JSON: []byte(`"` + long + `"`)}}
	tinyMessages := `{"model":"m","messages":[` + repeated(2000, `{"role":"user","content":"a"}`) + `]}`

	for name, c := range map[string]cost{
		"references":  costOf(responses, references(2000), to(chat), turn),
		"a namespace": costOf(responses, []byte(greeting(responses, namespace)), to(chat)),
		"an override": costOf(chat, []byte(tinyMessages), overriding),
	} {
		if c.refusal == nil || c.refusal.Status != 413 || c.allocated > 8<<20 {
			t.Errorf("%s, which would be 200 MB: %+v", name, c)
		}
	}
	if c := costOf(responses, references(3), to(chat), turn); c.refusal != nil || c.sent < 3*len(long) {
		t.Errorf("three references: %+v", c)
	}
}

func TestTinyValuesAreChargedAndTextIsNot(t *testing.T) {
	rows, _ := json.Marshal("[" + repeated(50_000, `{"id":1}`) + "]")
	text := []byte(`{"model":"m","messages":[{"role":"user","content":` + string(rows) + `}]}`)
	if c := costOf(chat, text, to(messages)); c.refusal != nil || c.reserved > 0 {
		t.Errorf("JSON inside a string: %+v", c)
	}
	tiny := []byte(`{"model":"m","messages":[` + repeated(100_000, `{"role":"user","content":"a"}`) + `]}`)
	c := costOf(chat, tiny, to(messages))
	c.check(t, "tiny messages", len(tiny))
	if c.refusal != nil {
		t.Errorf("tiny messages: %+v", c)
	}

	for want, options := range map[int]translate.ParseOptions{
		503: {Budget: &tally{room: 1 << 20}},
		413: {MaxMemory: 1 << 20},
	} {
		empty := []byte(greeting(chat, `"tools":[`+repeated(200_000, "{}")+`]`))
		_, err := translate.ParseRequest(chat, empty, options)
		if refusal, _ := errors.AsType[*translate.Error](err); refusal == nil || refusal.Status != want {
			t.Errorf("got %v, want a %d", err, want)
		}
	}
}

func TestARetryHasTheWholeAllowanceAgain(t *testing.T) {
	var budget tally
	body := []byte(`{"model":"m","messages":[` + repeated(20_000, `{"role":"user","content":"a"}`) + `]}`)
	request, err := translate.ParseRequest(chat, body, translate.ParseOptions{Budget: &budget})
	if err != nil {
		t.Fatal(err)
	}
	defer request.Release()
	parsed := budget.held
	for range 10 {
		_, x, err := request.Translate(nil, &translate.Target{Format: messages})
		if err != nil || budget.held > parsed+len(body) || budget.peak < 2*parsed {
			t.Fatalf("got %v, with %+v after %d for parsing", err, budget, parsed)
		}
		x.Release()
	}
}
