package discover

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
)

// pages are a server's answers, by path.
type pages map[string]string

func refusal(status int) *fault.Failure {
	f := fault.New(fault.Upstream, status, "refused")
	f.UpstreamStatus = status
	return f
}

func (p pages) fetch(asked *[]string) Fetch {
	return func(q Question) ([]byte, *fault.Failure) {
		path := q.Path + string(q.Body)
		if !q.FromRoot {
			path = "/v1" + path
		}
		*asked = append(*asked, path)
		if page, ok := p[path]; ok {
			return []byte(page), nil
		}
		return nil, refusal(http.StatusNotFound)
	}
}

func describe(s *Server, fetch Fetch, model string, before Facts) (Facts, *fault.Failure) {
	return s.Describe(fetch, s.Survey(fetch), model, before)
}

func listOf(entries string) string { return `{"data":[` + entries + `]}` }

func ollama(running, shown string) pages {
	return pages{
		"/v1/models":             listOf(`{"id":"m:latest","owned_by":"library"}`),
		"/api/tags":              `{"models":[{"name":"m:latest"},{"name":"e","details":{"family":"bert"}}]}`,
		"/api/ps":                `{"models":[` + running + `]}`,
		`/api/show{"model":"m"}`: `{` + shown + `}`,
	}
}

func trainedFor(window int) string {
	return fmt.Sprintf(`"model_info":{"general.architecture":"q3.5","q3.5.context_length":%d}`, window)
}

func TestEachKindOfServerIsRead(t *testing.T) {
	for name, test := range map[string]struct {
		server pages
		want   Facts
	}{
		"Ollama": {
			ollama("", trainedFor(262144)+`,"capabilities":["completion","tools","thinking"]`),
			Facts{Dialect: Ollama, WindowToAsk: 65536, Images: Lacks, Tools: Has, Reasoning: Has, ReasonsUnasked: true},
		},
		"Ollama, a small model": {ollama("", trainedFor(8192)), Facts{Dialect: Ollama, WindowToAsk: 8192}},
		"Ollama, a window in the Modelfile": {
			ollama("", trainedFor(262144)+`,"parameters":"stop   \"x\"\nnum_ctx      20000"`),
			Facts{Dialect: Ollama, ContextWindow: 20000, WindowToAsk: 20000},
		},
		"Ollama, loaded small": {
			ollama(`{"name":"m:latest","context_length":4096}`, trainedFor(262144)),
			Facts{Dialect: Ollama, ContextWindow: 4096, WindowToAsk: 65536},
		},
		"Ollama, loaded large": {
			ollama(`{"name":"m:latest","context_length":100000}`, trainedFor(262144)),
			Facts{Dialect: Ollama, ContextWindow: 100000, WindowToAsk: 100000},
		},
		"Ollama's cloud": {
			ollama("", trainedFor(262144)+`,"remote_host":"https://cloud.example"`),
			Facts{Dialect: Ollama, ContextWindow: 262144, WindowToAsk: 262144},
		},
		"Ollama, with no models": {
			pages{"/v1/models": `{"data":null}`, "/api/tags": `{"models":[]}`}, Facts{Dialect: Ollama, Missing: true},
		},
		"a mimic of Ollama": {
			pages{"/v1/models": listOf(`{"id":"kobold/m","owned_by":"kobold"}`), "/api/tags": `{"models":[]}`}, Facts{},
		},
		"llama.cpp": {pages{
			"/v1/models": listOf(`{"id":"a.gguf","owned_by":"llamacpp","meta":{"n_ctx":9}}`),
			"/props": `{"default_generation_settings":{"n_ctx":4096},"modalities":{"vision":true},` +
				`"chat_template_caps":{"supports_tools":false}}`,
		}, Facts{Dialect: "llamacpp", ContextWindow: 4096, Images: Has, Tools: Lacks}},
		"vLLM, an adapter": {
			pages{"/v1/models": listOf(`{"id":"b","owned_by":"vllm","max_model_len":7},{"id":"m","parent":"b"}`)},
			Facts{Dialect: "vllm", ContextWindow: 7},
		},
		"vLLM, another model": {
			pages{"/v1/models": listOf(`{"id":"b","owned_by":"vllm"}`)}, Facts{Dialect: "vllm", Missing: true},
		},
		"SGLang": {pages{
			"/v1/models":      listOf(`{"id":"b","owned_by":"sglang","max_model_len":7}`),
			"/get_model_info": `{"has_image_understanding":false}`,
		}, Facts{Dialect: "sglang", ContextWindow: 7, Images: Lacks}},
		"LM Studio": {pages{
			"/v1/models": listOf(`{"id":"m","owned_by":"organization_owner"}`),
			"/api/v1/models": `{"models":[{"type":"llm","key":"m","max_context_length":99,` +
				`"loaded_instances":[{"config":{"context_length":7}}],"capabilities":{"vision":true}}]}`,
		}, Facts{Dialect: "lmstudio", ContextWindow: 7, Images: Has}},
		"LM Studio 0.3": {pages{
			"/v1/models":     listOf(`{"id":"m","owned_by":"organization_owner"}`),
			"/api/v1/models": `{"error":"Unexpected endpoint"}`,
			"/api/v0/models": listOf(`{"id":"m","type":"llm","state":"not-loaded","max_context_length":99}`),
		}, Facts{Dialect: "lmstudio", Images: Lacks}},
		"OpenRouter": {pages{"/v1/models": listOf(`{"id":"m","context_length":7,"supported_parameters":["tools"],` +
			`"top_provider":{"max_completion_tokens":3},"architecture":{"input_modalities":["text"]}}`),
		}, Facts{ContextWindow: 7, MaxOutput: 3, Images: Lacks, Tools: Has, Reasoning: Lacks}},
		"Anthropic": {pages{"/v1/models": listOf(`{"id":"m","max_input_tokens":7,"max_tokens":3,` +
			`"capabilities":{"image_input":{"supported":true},"thinking":{"supported":true}}}`),
		}, Facts{ContextWindow: 7, MaxOutput: 3, Images: Has, Reasoning: Has}},
		"nothing":    {pages{}, Facts{}},
		"a web page": {pages{"/v1/models": "<html>", "/props": "<html>", "/api/tags": "<html>"}, Facts{}},
	} {
		var asked []string
		test.want.Answered = true
		got, failure := describe(new(Server), test.server.fetch(&asked), "m", Facts{})
		if got != test.want || failure != nil {
			t.Errorf("%s: got %+v and %v after %q, want %+v", name, got, failure, asked, test.want)
		}
	}
}

func TestOneSurveyServesEveryModel(t *testing.T) {
	var (
		asked  []string
		server Server
	)
	fetch := pages{"/v1/models": listOf(`{"id":"m","owned_by":"somebody"}`)}.fetch(&asked)
	for _, model := range []string{"m", "n", "o"} {
		_, _ = describe(&server, fetch, model, Facts{})
	}
	if !slices.Equal(asked, []string{"/v1/models"}) {
		t.Errorf("asked %q", asked)
	}
}

func TestATemplateIsTriedOnce(t *testing.T) {
	var (
		asked  []string
		server Server
	)
	fetch := pages{
		"/v1/models": listOf(`{"id":"m","owned_by":"llamacpp"}`),
		"/props": `{"default_generation_settings":{"n_ctx":9},"chat_template_caps":{"supports_tools":true},` +
			`"chat_template":"raise_exception()"}`,
		"/apply-template" + toolRound + "]}": `{"prompt":""}`,
	}.fetch(&asked)
	for _, questions := range []int{4, 6} {
		server.Forget()
		if got, _ := describe(&server, fetch, "m", Facts{}); got.UserAfterTool != Lacks || len(asked) != questions {
			t.Errorf("got %+v after %q", got, asked)
		}
	}
}

func TestOllamasWindowDoesNotFallWhenTheModelUnloads(t *testing.T) {
	fetch := ollama("", trainedFor(262144)).fetch(new([]string))
	if got, _ := describe(new(Server), fetch, "m", Facts{WindowToAsk: 100000}); got.WindowToAsk != 100000 {
		t.Errorf("got %+v", got)
	}
}

func TestAFailureLeavesTheLastAnswerStanding(t *testing.T) {
	before := Facts{Answered: true, Dialect: "llamacpp", ContextWindow: 7}
	for _, status := range []int{401, 429, 503} {
		refuse := func(Question) ([]byte, *fault.Failure) { return nil, refusal(status) }
		if got, failure := describe(new(Server), refuse, "m", before); got != before || failure == nil {
			t.Errorf("%d gave %+v and %v", status, got, failure)
		}
	}
}

// renew returns how long a request is held up.
func renew(q *Inquiry, ask func() (Facts, *fault.Failure)) time.Duration {
	began := time.Now()
	if now := clock.Now(); q.Due(now) {
		q.Renew(now.Add(Patience), ask)
	}
	return time.Since(began)
}

func TestWhenARequestWaits(t *testing.T) {
	const answerTime = 100 * time.Millisecond
	notRunning := &fault.Failure{Fault: fault.Connection, Err: &net.OpError{Op: "dial", Err: net.ErrClosed}}
	for name, test := range map[string]struct {
		facts       Facts
		failure     *fault.Failure
		pause       time.Duration
		doubt       bool
		asks, waits bool
	}{
		"fresh":          {facts: Facts{Dialect: Ollama}, pause: 50 * time.Second},
		"in steady use":  {facts: Facts{Dialect: Ollama}, pause: 61 * time.Second, asks: true},
		"after a break":  {facts: Facts{Dialect: Ollama}, pause: time.Hour, asks: true, waits: true},
		"in doubt":       {facts: Facts{Dialect: Ollama}, doubt: true, asks: true, waits: true},
		"a vendor":       {pause: 59 * time.Minute},
		"a vendor later": {pause: 9 * time.Hour, asks: true},
		"not running":    {failure: notRunning, asks: true, waits: true},
		"loading":        {failure: refusal(503), pause: 3 * time.Second, asks: true, waits: true},
		"busy":           {failure: &fault.Failure{Fault: fault.Timeout}, pause: 11 * time.Second, asks: true},
		"refusing":       {failure: refusal(401), pause: time.Hour, asks: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				leaveTheEpochBehind()
				var (
					q     Inquiry
					asked atomic.Int32
				)
				ask := func() (Facts, *fault.Failure) {
					asked.Add(1)
					time.Sleep(answerTime)
					return test.facts, test.failure
				}
				if waited := renew(&q, ask); waited != answerTime {
					t.Errorf("the first request waited %v", waited)
				}
				time.Sleep(test.pause)
				if test.doubt {
					q.Doubt()
				}
				waited := renew(&q, ask)
				time.Sleep(time.Second)
				if (asked.Load() == 2) != test.asks || (waited > 0) != test.waits {
					t.Errorf("asked %d times, and waited %v", asked.Load(), waited)
				}
			})
		})
	}
}

// leaveTheEpochBehind makes instants positive: a bubble's clock starts in the year 2000.
func leaveTheEpochBehind() { time.Sleep(time.Hour - time.Duration(min(clock.Now(), 0))) }

func TestASlowServerHoldsUpOnlyItsFirstSecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leaveTheEpochBehind()
		var (
			q     Inquiry
			asked atomic.Int32
		)
		ask := func() (Facts, *fault.Failure) {
			asked.Add(1)
			time.Sleep(5 * time.Second)
			return Facts{}, nil
		}
		if first, second := renew(&q, ask), renew(&q, ask); first != time.Second || second != 0 || asked.Load() != 1 {
			t.Errorf("waited %v and %v, and asked %d times", first, second, asked.Load())
		}
		time.Sleep(5 * time.Second)
	})
}
