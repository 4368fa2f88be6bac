package translate_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/translate"
)

// A server returns its error for a body, or nil if it takes it.
type server func(body string) *translate.Error

func refusing(status int, words string, dislikes func(body string) bool) server {
	return func(body string) *translate.Error {
		if !dislikes(body) {
			return nil
		}
		return translate.ReadError(status, []byte(`{"error":{"message":`+quoted(words)+`}}`))
	}
}

const mute = "Param Incorrect"

func holds(texts ...string) func(string) bool {
	return func(body string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(body, text) })
	}
}

func lacks(text string) func(string) bool {
	return func(body string) bool { return !holds(text)(body) }
}

func limitAbove(most int64) func(string) bool {
	return func(body string) bool {
		return gjson.Get(body, "[max_tokens,max_completion_tokens,max_output_tokens].0").Int() > most
	}
}

// A dealer sends one credential's requests to a server, as the proxy does.
type dealer struct {
	t      *testing.T
	target translate.Target
	server server
	lesson translate.Lesson
}

type dealt struct {
	sent     []string
	reported string
	err      *translate.Error
}

func (d dealt) last() string { return d.sent[len(d.sent)-1] }

func (d *dealer) send(client translate.Format, body string) (result dealt) {
	d.t.Helper()
	request, err := translate.ParseRequest(client, []byte(body), translate.ParseOptions{})
	if err != nil {
		d.t.Fatal(err)
	}
	defer request.Release()
	n, target := request.Negotiate(&d.target, &d.lesson), d.target
	for target.Profile = n.Recall(); target.Profile != nil; {
		sent, x, err := request.Translate(nil, &target)
		if err != nil && len(result.sent) == 0 {
			target.Profile = n.Relax()
			sent, x, err = request.Translate(nil, &target)
		}
		if err != nil || len(result.sent) == 8 {
			d.t.Fatalf("request %d: %v", len(result.sent)+1, err)
		}
		result.sent, result.reported = append(result.sent, string(sent)), x.Dropped()+", "+x.Changed()
		refusal := d.server(string(sent) + x.Betas())
		x.Release()
		if refusal == nil {
			n.Accepted()
			return result
		}
		target.Profile, result.err = n.Refused(refusal, func() bool { return true })
	}
	return result
}

// settle repeats a request until nothing is left to take back, and returns its last sending.
func (d *dealer) settle(client translate.Format, body string) dealt {
	d.t.Helper()
	for before, i := "", 0; i < 60; i++ {
		result := d.send(client, body)
		if result.err != nil || i > 0 && len(result.sent) > 2 {
			d.t.Fatalf("request %d took %d tries and got %v; the lesson is %s",
				i, len(result.sent), result.err, &d.lesson)
		}
		if len(result.sent) == 1 && d.lesson.String() == before {
			return result
		}
		before = d.lesson.String()
	}
	d.t.Fatalf("the lesson never settles: %s", &d.lesson)
	return dealt{}
}

// rich is a request that uses all of the features below, and limits where its data goes.
func rich(client translate.Format) string {
	const (
		schema = `{"type":"object","properties":{"p":{"$ref":"#/$defs/p"}},` +
			`"$defs":{"p":{"type":"string","pattern":"^a$"}}}`
		png    = `data:image/png;base64,` + pngStart
		common = `"model":"m","temperature":0.3,"wibble":1,"provider":{"zdr":true},`
		output = `"name":"o","schema":{"type":"object","properties":{"q":{"type":"string"}}}`
	)
	return "{" + common + [...]string{
		chat: `"store":false,"user":"ada","max_tokens":30000,"reasoning_effort":"low","tool_choice":"required",` +
			`"response_format":{"type":"json_schema","json_schema":{` + output + `}},` +
			`"tools":[{"type":"function","function":{"name":"peek","parameters":` + schema + `}}],` +
			`"messages":[{"role":"system","content":"RULES"},{"role":"user","content":"FIRST"},` +
			`{"role":"assistant","tool_calls":[{"id":"call_long","function":{"name":"peek","arguments":"{}"}}]},` +
			`{"role":"tool","tool_call_id":"call_long","content":"RESULT"},{"role":"user","content":[` +
			`{"type":"text","text":"SECOND"},{"type":"image_url","image_url":{"url":"` + png + `"}}]}]`,
		messages: `"metadata":{"user_id":"ada"},"max_tokens":30000,"thinking":{"type":"disabled"},` +
			`"tool_choice":{"type":"any"},"output_config":{"format":{` + output + `,"type":"json_schema"}},` +
			`"tools":[{"name":"peek","input_schema":` + schema + `}],"system":"RULES",` +
			`"messages":[{"role":"user","content":"FIRST"},` +
			`{"role":"assistant","content":[{"type":"tool_use","id":"call_long","name":"peek","input":{}}]},` +
			`{"role":"user","content":[{"type":"tool_result","tool_use_id":"call_long","content":"RESULT"},` +
			`{"type":"text","text":"SECOND"},` +
			`{"type":"image","source":{"type":"base64","media_type":"image/png","data":"` + pngStart + `"}}]}]`,
		responses: `"store":false,"user":"ada","max_output_tokens":30000,"reasoning":{"effort":"low"},` +
			`"tool_choice":"required","text":{"format":{"type":"json_schema",` + output + `}},` +
			`"tools":[{"type":"function","name":"peek","parameters":` + schema + `}],"instructions":"RULES",` +
			`"input":[{"role":"user","content":"FIRST"},` +
			`{"type":"function_call","call_id":"call_long","name":"peek","arguments":"{}"},` +
			`{"type":"function_call_output","call_id":"call_long","output":"RESULT"},{"role":"user","content":[` +
			`{"type":"input_text","text":"SECOND"},{"type":"input_image","image_url":"` + png + `"}]}]`,
	}[client] + "}"
}

type feature struct {
	concession string // that does without it
	in         func(body string) bool
	covers     []string // the features that go with it
}

var features = map[string]feature{
	"references": {"normal schemas", holds(`"$ref"`), nil},
	"long ids":   {"short call ids", holds(`call_long`), nil},
	"no stream":  {"stream", lacks(`"stream":true`), nil},
	"unknown":    {"without wibble", holds(`"wibble"`), nil},
	"user":       {"without (user|metadata)", holds(`"ada"`), nil},
	"patterns":   {"minimal schemas", holds(`"pattern"`), []string{"references"}},
	"reasoning":  {"no reasoning controls", holds(`effort"`, `"thinking":`), nil},
	"sampling":   {"without temperature", holds(`"temperature"`), nil},
	"limit":      {"an output limit of at most 8192", limitAbove(10000), nil},
	"forcing":    {"no forced call", holds(`:"required"`, `"any"`), nil},
	"schema":     {"no output schema", holds(`"json_schema"`), nil},
	"images":     {"no images", holds(pngStart), nil},
	"tools": {"tools in the prompt", holds(`"tools":`),
		[]string{"references", "patterns", "long ids", "forcing", "schema"}},
}

func TestServersThatRefuseAnyFeaturesInMeaninglessWords(t *testing.T) {
	eachRoute(t, func(t *testing.T, client, upstream translate.Format) {
		base, _ := translated(t, client, rich(client), to(upstream))
		for seed := range uint64(25) {
			random := rand.New(rand.NewPCG(seed, uint64(3*client+upstream)))
			var refused []string
			share := random.Float64() * 0.6
			for _, name := range slices.Sorted(maps.Keys(features)) {
				if random.Float64() < share && features[name].in(base) {
					refused = append(refused, name)
				}
			}
			status := []int{400, 422, 500}[random.IntN(3)]
			t.Run(fmt.Sprint(status, refused), func(t *testing.T) {
				checkRefusing(t, client, upstream, status, refused)
			})
		}
	})
}

func checkRefusing(t *testing.T, client, upstream translate.Format, status int, refused []string) {
	kept := []string{"RULES", "FIRST", "SECOND", "RESULT", "peek", `"forced":1`}
	if client == upstream {
		kept = append(kept, `"provider":{"zdr":true}`)
	}
	if upstream == responses || upstream == chat && client == chat {
		kept = append(kept, `"store":false`)
	}
	d := &dealer{t: t, target: to(upstream)}
	d.target.Overrides = []translate.Override{{Path: "forced", JSON: []byte("1")}}
	d.server = refusing(status, mute, func(body string) bool {
		for _, text := range kept {
			if !strings.Contains(body, text) {
				t.Fatalf("%s was given up in %s", text, body)
			}
		}
		return slices.ContainsFunc(refused, func(name string) bool { return features[name].in(body) })
	})
	d.settle(client, rich(client))

	var want []string
	for _, name := range refused {
		covered := func(other string) bool { return slices.Contains(features[other].covers, name) }
		if !slices.ContainsFunc(refused, covered) {
			want = append(want, features[name].concession)
		}
	}
	got := slices.DeleteFunc(strings.Split(d.lesson.String(), ", "), func(name string) bool { return name == "" })
	if len(got) != len(want) || slices.ContainsFunc(want, func(pattern string) bool {
		return !slices.ContainsFunc(got, regexp.MustCompile("^"+pattern+"$").MatchString)
	}) {
		t.Errorf("the lesson is %q, want %q", &d.lesson, want)
	}
}

func TestARefusalThatNothingMendsIsLeftAloneForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		count := 0
		d := &dealer{t: t, target: to(chat), server: func(string) *translate.Error {
			count++
			return &translate.Error{Status: 400, Message: fmt.Sprintf("archived (request %d)", count)}
		}}
		first := d.send(messages, rich(messages))
		if len(slices.Compact(slices.Sorted(slices.Values(first.sent)))) != 8 ||
			first.err.Message != "archived (request 1)" {
			t.Errorf("%d tries, and %v", len(first.sent), first.err)
		}
		if again := d.send(messages, rich(messages)); len(again.sent) != 1 || again.last() != first.sent[0] {
			t.Errorf("%d tries for the same refusal", len(again.sent))
		}
		if other := d.send(messages, greeting(messages, `"temperature":1`)); len(other.sent) == 1 {
			t.Error("another kind of request was not worked on")
		}
		time.Sleep(3 * time.Minute)
		if later := d.send(messages, rich(messages)); len(later.sent) != 8 {
			t.Errorf("%d tries later on", len(later.sent))
		}
	})
}

func TestOnceTheCauseIsFoundTheOtherSuspectsGoTogether(t *testing.T) {
	d := &dealer{t: t, target: to(chat), server: refusing(400, mute, features["images"].in)}
	var tries []int
	for range 4 {
		tries = append(tries, len(d.send(chat, rich(chat)).sent))
	}
	if !slices.Equal(tries[1:], []int{1, 2, 1}) || // usage, images, the rest
		d.lesson.String() != "no images" {
		t.Errorf("%v tries, and the lesson is %s", tries, &d.lesson)
	}
}

func TestALessonExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &dealer{t: t, target: to(chat), server: refusing(400, "`seed` is not supported", holds("seed"))}
		body := greeting(chat, `"seed":1`)
		d.send(chat, body)
		d.server = refusing(400, "", holds())
		if holds("seed")(d.send(chat, body).last()) {
			t.Error("nothing was learnt")
		}
		time.Sleep(61 * time.Minute)
		if !holds("seed")(d.send(chat, body).last()) || d.lesson.String() != "" {
			t.Errorf("the lesson is still %s", &d.lesson)
		}
	})
}

func TestOneBadValueIsNotTakenForAMissingFeature(t *testing.T) {
	pictured := func(data string) string { return strings.Replace(screenshotted, "QUJD", data, 1) }
	for name, c := range map[string]struct{ bad, good, inBad, inGood string }{
		"image": {pictured("QkFE"), pictured("RklORQ"), "QkFE", "RklORQ"},
		"value": {greeting(messages, `"temperature":-1`), greeting(messages, `"temperature":0.5`), "-1", "0.5"},
	} {
		d := &dealer{t: t, target: to(chat), server: refusing(400, mute, holds(c.inBad))}
		d.settle(messages, c.bad)
		for range 2 {
			good, bad := d.send(messages, c.good), d.send(messages, c.bad)
			if !holds(c.inGood)(good.last()) || len(good.sent)+len(bad.sent) != 2 {
				t.Errorf("%s: %d and %d tries, and the good one went as %s",
					name, len(good.sent), len(bad.sent), good.last())
			}
		}
	}
}

func TestNothingIsLearntFromWordsThatTheClientWrote(t *testing.T) {
	const planted = "unknown temperature seed max_tokens at most 300"
	for _, words := range []string{"Invalid value: '" + planted + "'.", "bad tier " + planted} {
		d := &dealer{t: t, target: to(chat), server: refusing(400, words, holds(planted))}
		const settings = `"max_tokens":4000,"temperature":0,"seed":7`
		first := d.send(chat, greeting(chat, settings+`,"service_tier":"`+planted+`"`))
		for _, sent := range append(first.sent, d.send(chat, greeting(chat, settings)).sent...) {
			if lacks(`"max_tokens":4000`)(sent) || lacks(`"temperature":0`)(sent) || lacks(`"seed":7`)(sent) {
				t.Errorf("%q led to %s", words, sent)
			}
		}
	}
}

func TestOnlyTheNamedMemberGoes(t *testing.T) {
	const words = "Unknown parameter: 'stream_options.every_chunk'."
	for _, options := range []string{`{"include_usage":true,"every_chunk":true}`, `{"every_chunk":true}`} {
		d := &dealer{t: t, target: to(chat), server: refusing(400, words, holds("every_chunk"))}
		got := d.send(chat, greeting(chat, `"stream":true,"stream_options":`+options))
		if gjson.Get(got.last(), "stream_options").Raw != `{"include_usage":true}` || len(got.sent) != 2 ||
			!strings.Contains(got.reported, "stream_options.every_chunk") {
			t.Errorf("sent %q and reported %s", got.sent, got.reported)
		}
	}
}

func TestAConditionalRefusalStaysConditional(t *testing.T) {
	both := func(body string) bool { return holds("top_p")(body) && holds("temperature")(body) }
	for _, words := range []string{"`temperature` and `top_p` cannot both be specified", mute} {
		d := &dealer{t: t, target: to(chat), server: refusing(400, words, both)}
		d.settle(chat, greeting(chat, `"temperature":0.2,"top_p":0.9`))
		for _, alone := range []string{`"top_p":0.9`, `"temperature":0.2`} {
			if sent := d.send(chat, greeting(chat, alone)).last(); !strings.Contains(sent, alone) {
				t.Errorf("after %q, sent %s", words, sent)
			}
		}
	}
}

func TestARefusalOnAConditionIsNotRemembered(t *testing.T) {
	words := "`temperature` is not supported when `seed` is set"
	d := &dealer{t: t, target: to(chat), server: refusing(400, words, holds(`"temperature":0,"seed"`))}
	got := d.send(chat, greeting(chat, `"temperature":0,"seed":1`))
	if len(got.sent) != 2 || lacks("seed")(got.last()) || d.lesson.String() != "" {
		t.Errorf("sent %q, and learnt %q", got.sent, &d.lesson)
	}
}

func TestMoreRefusedFieldsThanThereAreTries(t *testing.T) {
	var members []string
	for i := range 20 {
		members = append(members, fmt.Sprintf(`"extra_%d":1`, i))
	}
	body, extra := greeting(chat, strings.Join(members, ",")+`,"temperature":1`), regexp.MustCompile(`extra_\d+`)
	for named, tries := range map[int]int{1: 7, 20: 2} { // how many fields one error names
		d := &dealer{t: t, target: to(chat), server: func(body string) *translate.Error {
			words := "Unknown parameters: " + strings.Join(extra.FindAllString(body, named), ", ")
			return refusing(400, words, extra.MatchString)(body)
		}}
		if got := d.send(chat, body); got.err != nil || len(got.sent) > tries || lacks("temperature")(got.last()) {
			t.Errorf("%d tries, and %v for %s", len(got.sent), got.err, got.last())
		}
	}
}

func TestWhatIsNeverGivenUp(t *testing.T) {
	for _, c := range []struct {
		format       translate.Format
		member, name string
	}{
		{responses, `"store":false`, "store"},
		{messages, `"inference_geo":"us"`, "inference_geo"},
		{chat, `"provider":{"only":["a"]}`, "provider"},
		{chat, `"prompt_cache_retention":"in_memory"`, "prompt_cache_retention"},
		{chat, `"n":2`, "n"},
		{chat, `"logit_bias":{"1":5}`, "logit_bias"},
		{chat, `"logprobs":true`, "logprobs"},
	} {
		for _, words := range []string{mute, "Unsupported parameter: '" + c.name + "'"} {
			d := &dealer{t: t, target: to(c.format), server: refusing(400, words, holds(c.member))}
			if got := d.send(c.format, greeting(c.format, c.member+`,"temperature":1`)); got.err == nil {
				t.Errorf("after %q, sent %s", words, got.last())
			}
		}
	}
}

func TestStrictModeChangesOnlyTheSpelling(t *testing.T) {
	d := &dealer{t: t, target: to(chat), server: refusing(400, mute, holds("call_long"))}
	d.target.Strict = true
	if got := d.send(chat, rich(chat)); got.err != nil {
		t.Errorf("a long id was not respelt: %v", got.err)
	}
	for _, name := range []string{"sampling", "limit", "forcing", "images", "patterns", "unknown"} {
		d = &dealer{t: t, target: d.target, server: refusing(400, mute, features[name].in)}
		if got := d.send(chat, rich(chat)); got.err == nil {
			t.Errorf("%s was given up", name)
		}
	}
}

func TestABalanceKeepsItsLimitAndItsUsage(t *testing.T) {
	countsUsage := func(body string) bool { return holds("include_usage")(body) || lacks(`"stream":true`)(body) }
	for _, dislikes := range []func(string) bool{limitAbove(0), countsUsage} {
		d := &dealer{t: t, target: to(chat), server: refusing(400, mute, dislikes)}
		d.target.RequireLimit = true
		if got := d.send(messages, greeting(messages, `"stream":true`)); got.err == nil {
			t.Errorf("sent %s", got.last())
		}
	}
}

func TestErrorsThatAreNoRefusalsAreNotWorkedOn(t *testing.T) {
	for _, c := range []struct {
		status         int
		words, dialect string
	}{
		{400, "The prompt was blocked by the content management policy.", ""},
		{400, "Your credit balance is too low to access the API.", ""},
		{400, "prompt is too long: 9 tokens > 8 maximum", ""},
		{400, "The model `m` does not exist.", ""},
		{400, "Invalid 'tools': array too long.", ""},
		{401, "`temperature` is not supported", ""},
		{429, mute, ""}, {404, mute, ""}, {503, mute, ""}, {500, mute, "openai"},
	} {
		d := &dealer{t: t, target: toDialect(chat, c.dialect, "m"), server: refusing(c.status, c.words, holds(""))}
		if got := d.send(chat, rich(chat)); len(got.sent) != 1 {
			t.Errorf("%d tries for %d %s", len(got.sent), c.status, c.words)
		}
	}
}

func TestA500IsARefusalOnlyIfItComesTwice(t *testing.T) {
	count := 0
	d := &dealer{t: t, target: toDialect(chat, "vllm", "m"), server: refusing(500, mute, func(string) bool {
		count++
		return count == 1
	})}
	if got := d.send(chat, rich(chat)); len(got.sent) != 2 || got.sent[0] != got.sent[1] || d.lesson.String() != "" {
		t.Errorf("%d tries for a passing fault, which taught %q", len(got.sent), &d.lesson)
	}
	d.server = refusing(500, mute, holds(""))
	d.send(chat, rich(chat))
	if got := d.send(chat, greeting(chat, "")); len(got.sent) != 1 {
		t.Errorf("%d tries in an outage", len(got.sent))
	}
}

func TestUnknownWordsAboveTheContextWindowAreAnOverflow(t *testing.T) {
	d := &dealer{t: t, target: toDialect(chat, "", "m"), server: refusing(400, mute, holds(""))}
	d.target.Profile.ContextWindow = 1000
	long := strings.Replace(greeting(chat, ""), "hi", strings.Repeat("so many words ", 1000), 1)
	if got := d.send(chat, long); len(got.sent) != 1 || !got.err.Overflow() || got.err.Message != mute {
		t.Errorf("%d tries, and %+v", len(got.sent), got.err)
	}
	if got := d.send(chat, greeting(chat, "")); got.err.Overflow() {
		t.Error("a short request overflowed")
	}
}

func TestOnlyTheRefusedBetaFlagGoes(t *testing.T) {
	for _, words := range []string{"Unexpected value(s) `new-2026` for the `anthropic-beta` header.", mute} {
		d := &dealer{t: t, target: to(messages), server: refusing(400, words, holds("new-2026"))}
		d.target.Betas = "old-2025, new-2026,oauth-2025"
		got := d.settle(messages, greeting(messages, ""))
		if d.lesson.String() != "without the beta flag new-2026" || !strings.Contains(got.reported, "anthropic-beta") {
			t.Errorf("the lesson is %q, and %q is reported", &d.lesson, got.reported)
		}
	}
}

func TestEmptyReasoningThatCountsAsMissingBecomesASpace(t *testing.T) {
	const words = "thinking is enabled but reasoning_content is missing in assistant tool call message at index 1"
	d := dealer{t: t, target: toDialect(chat, "", "m"), server: refusing(400, words, lacks(`"reasoning_content":" "`))}
	got := d.send(messages, `{"max_tokens":9,"tools":[{"name":"f"}],"messages":[{"role":"user","content":"hi"},`+
		`{"role":"assistant","content":[{"type":"tool_use","id":"c","name":"f","input":{}}]},`+
		`{"role":"user","content":[{"type":"tool_result","tool_use_id":"c","content":"ok"}]}]}`)
	if got.err != nil || len(got.sent) != 3 || !strings.Contains(got.last(), `"tools"`) {
		t.Errorf("%d tries ended in %s and %v", len(got.sent), got.last(), got.err)
	}
}
