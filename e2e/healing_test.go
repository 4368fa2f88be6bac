package e2e

import (
	"fmt"
	"net/http"
	"testing"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

// objects makes the upstream refuse, in these words, each request that the test dislikes.
func (r *rig) objects(words string, dislikes func(*fake.Request) bool) {
	r.up.Always(fake.Func(func(w http.ResponseWriter, request *fake.Request) {
		if dislikes(request) {
			fake.Failure(r.upstream, http.StatusBadRequest, words).Respond(w, request)
		} else {
			fake.Say(fake.Text("ok")).Respond(w, request)
		}
	}))
}

func has(field string) func(*fake.Request) bool {
	return func(request *fake.Request) bool { return request.Get(field).Exists() }
}

func TestALimitThatIsTooHighIsLoweredAndRemembered(t *testing.T) {
	for _, words := range []string{
		"max_tokens is too large: 64000. This model supports at most 8192 completion tokens, whereas you provided 64000.",
		"max_tokens: 64000 > 8192, which is the maximum allowed number of output tokens for m",
		"Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
		"`max_tokens` must be less than or equal to `8192`, the maximum value for `max_tokens` is less than the `context_window` for this model",
		"Invalid 'max_output_tokens': integer above maximum value. Expected a value <= 8192, but got 64000 instead.",
	} {
		all.streamed(t, func(r *rig) {
			r.objects(words, func(request *fake.Request) bool { return request.Model == "m" && request.Limit > 8192 })
			request := r.hi().with(spell(limitOf, r.client, 64000))
			for _, total := range []int{2, 3} {
				r.contains(r.ask(request).changed(), "tokens")
				equal(r, "the limit", r.seen().Limit, 8192)
				r.called(total)
			}
			r.ask(request.with(`{"model":"another"}`))
			equal(r, "another model's limit", r.seen().Limit, 64000)
		})
	}
}

func TestAWronglyNamedLimitIsRenamed(t *testing.T) {
	all.to(chat).each(t, func(r *rig) {
		r.objects("Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.", has("max_tokens"))
		r.ask(r.hi().with(spell(limitOf, r.client, 100)))
		r.sent(`{"max_completion_tokens":100}`)
	})
}

func TestAnUnsupportedParameterIsDroppedAndReported(t *testing.T) {
	for _, words := range []string{
		"Unsupported parameter: 'temperature' is not supported with this model.",
		"Unsupported value: 'temperature' does not support 0.2 with this model. Only the default (1) value is supported.",
		"`temperature` is deprecated for this model.",
		"temperature: Extra inputs are not permitted",
	} {
		all.whole(t, func(r *rig) {
			r.objects(words, has("temperature"))
			for _, total := range []int{2, 3} {
				r.contains(r.ask(r.hi().with(`{"temperature":0.2}`)).dropped(), "temperature")
				r.called(total)
			}
		})
	}
}

func TestAnOverflowThatTheLimitCausesLowersItOnce(t *testing.T) {
	for _, words := range []string{
		"input length and `max_tokens` exceed context limit: 20000 + 64000 > 32768, decrease input length or `max_tokens` and try again",
		"This model's maximum context length is 32768 tokens. However, you requested 84000 tokens (20000 in the messages, 64000 in the completion). " +
			"Please reduce the length of the messages or completion.",
		"'max_tokens' or 'max_completion_tokens' is too large: 64000. This model's maximum context length is 32768 tokens " +
			"and your request has 20000 input tokens (64000 > 32768 - 20000).",
		"This endpoint's maximum context length is 32768 tokens. However, you requested about 84000 tokens (19000 of text input, 1000 of tool input, 64000 in the output).",
	} {
		all.whole(t, func(r *rig) {
			r.objects(words, func(request *fake.Request) bool { return request.Limit > 12768 })
			for _, total := range []int{2, 4} {
				r.contains(r.ask(r.hi().with(spell(limitOf, r.client, 64000))).changed(), "tokens")
				r.called(total)
			}
			if limit := r.seen().Limit; limit < 10000 {
				r.Errorf("the limit fell to %d, though 12768 fit", limit)
			}
		})
	}
}

func TestReasoningThatNoLongerVerifiesIsLeftOut(t *testing.T) {
	translating.to(messages, responses).from(messages, responses).each(t, func(r *rig) {
		r.up.Always(fake.Say(fake.Reasoning("hm"), fake.Call("", "f", "{}")))
		request := r.tools(r.next(r.thinking(), r.ask(r.thinking())), "added_later")
		got := r.send(request)
		equal(r, "the error", got.Error, "")
		r.matches("what was dropped", got.dropped(), ".*(reasoning|thinking).*")

		r.converse(r.thinking())
		equal(r, "reasoning handed back in another conversation", len(r.parts(wirecheck.ReasoningPart)), 1)
	})
}

const muteWords = "Param Incorrect"

func TestARefusalInMeaninglessWordsIsGotRoundAndTheLessonShrinks(t *testing.T) {
	all.each(t, func(r *rig) {
		r.objects(muteWords, has("temperature"))
		request := r.loop().with(`{"temperature":0.2}`).with(spell(limitOf, r.client, 20000))
		for range 16 {
			r.contains(r.ask(request).dropped(), "temperature")
		}
		before := len(r.up.Requests())
		equal(r, "what is dropped in the end", r.ask(request).dropped(), "temperature")
		r.called(before + 1)
		equal(r, "the limit", r.seen().Limit, 20000)
		equal(r, "the call's id", r.parts(wirecheck.CallPart)[0].ID, "toolu_01abc")
	})
}

func TestARefusalThatNothingMendsReachesTheClientAsItFirstCame(t *testing.T) {
	all.each(t, func(r *rig) {
		r.up.Lenient()
		r.up.Queue(fake.Failure(r.upstream, http.StatusBadRequest, "the first"))
		r.up.Always(fake.Failure(r.upstream, http.StatusUnprocessableEntity, "a later one"))
		got := r.send(r.loop().with(`{"temperature":0.2}`))
		r.failed(got, http.StatusBadRequest, "the first")
		equal(r, "what is said to be dropped", got.dropped(), "")
		if tries := len(r.up.Requests()); tries < 3 || tries > 8 {
			r.Errorf("%d requests went upstream", tries)
		}
	})
}

func TestOneKeysLessonIsNotAnothers(t *testing.T) {
	all.whole(t, func(r *rig) {
		r.configure("keys", `["key-of-first","key-of-second"]`)
		r.objects("Unsupported parameter: 'temperature'", func(request *fake.Request) bool {
			return request.Get("temperature").Num == 0.2
		})
		r.key = "key-of-first"
		r.ask(r.hi().with(`{"temperature":0.2}`))
		r.key = "key-of-second"
		r.ask(r.hi().with(`{"temperature":0.7}`))
		r.sent(`{"temperature":0.7}`)
	})
}

func TestAnOutageDoesNotMultiplyTraffic(t *testing.T) {
	all.to(chat).whole(t, func(r *rig) {
		const clients = 20
		r.up.Always(fake.Failure(r.upstream, http.StatusInternalServerError, "boom"))
		for i := range 2 * clients {
			r.key = fmt.Sprint("key-number-", i%clients)
			r.failed(r.send(r.loop()), http.StatusInternalServerError, "boom")
		}
		if got := len(r.up.Requests()); got <= 2*clients || got > 2*clients+3*7 {
			r.Errorf("%d requests went upstream for %d", got, 2*clients)
		}
	})
}

func TestATargetIsSkippedForOneThatTakesTheRequestWhole(t *testing.T) {
	opening := func(r *rig) body { return r.request(image("https://images.example/a.png")) }
	for name, request := range map[string]func(*rig) body{"an opening": opening, "a result": (*rig).withScreenshot} {
		t.Run(name, func(t *testing.T) {
			all.from(messages, responses).whole(t, func(r *rig) {
				r.withSpare()
				r.configure("upstreams.up.profile.images", "false")
				equal(r, "the answer", r.ask(request(r)).Text, "spare")
				r.ask(r.hi())
				r.called(1)
			})
			all.from(messages, responses).whole(t, func(r *rig) {
				r.withSpare()
				r.objects("this model does not support image input", has("model"))
				equal(r, "the answer once the first has refused", r.ask(request(r)).Text, "spare")
			})
		})
	}
	all.from(messages, responses).whole(t, func(r *rig) {
		r.withSpare().Always(fake.Failure(r.client, http.StatusServiceUnavailable, "down"))
		r.configure("upstreams.up.profile.images", "false")
		r.contains(r.ask(r.withScreenshot()).dropped(), "image")
	})
	translating.to(chat).whole(t, func(r *rig) {
		r.withSpare()
		equal(r, "the answer to a search", r.ask(r.hi().with(webSearch.of(r.client))).Text, "spare")
	})
}
