package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
	goopenai "github.com/sashabaranov/go-openai"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
)

// sdkFailure returns the status and message of an SDK's own error type.
func sdkFailure(err error) string {
	if e, ok := errors.AsType[*openai.Error](err); ok {
		return fmt.Sprint(e.StatusCode, " ", e.Message)
	}
	if e, ok := errors.AsType[*anthropic.Error](err); ok {
		return fmt.Sprint(e.StatusCode, " ", e.Message)
	}
	if e, ok := errors.AsType[*goopenai.APIError](err); ok {
		return fmt.Sprint(e.HTTPStatusCode, " ", e.Message)
	}
	return fmt.Sprint("untyped: ", err)
}

func TestUpstreamErrorsKeepStatusMessageAndRetryHint(t *testing.T) {
	all.everySDK(t, func(r *rig) {
		r.up.Queue(fake.JSON(429, `{"error":{"message":"slow"}}`).With("Retry-After", "9"))
		got := r.send(r.hi())
		r.failed(got, 429)
		r.holds(got.raw, `{"error.type":"rate_limit_error","error.message":"slow"}`)
		equal(r, "Retry-After", got.header.Get("Retry-After"), "9")
		for _, status := range []int{400, 404, 429, 500} {
			r.up.Always(fake.Failure(r.upstream, status, "no \"way\""))
			_, _, err := r.viaSDK(r.hi())
			equal(r, "the SDK's error", sdkFailure(err), fmt.Sprint(status, ` no "way"`))
		}
		for _, status := range []int{401, 403} {
			r.up.Always(fake.Failure(r.upstream, status, "no \"way\""))
			_, _, err := r.viaSDK(r.hi())
			r.matches("the SDK's error", sdkFailure(err), fmt.Sprint(status, ` .*Your key is not at fault.*no "way"`))
		}
		r.up.Always(abort())
		r.failed(r.send(r.hi()), http.StatusBadGateway)
	})
}

func TestErrorsAreOnesThatAgentsRecoverFrom(t *testing.T) {
	all.whole(t, func(r *rig) {
		r.up.Queue(fake.Failure(r.upstream, 429, "slow"), fake.JSON(429, `{"error":{"message":"pay up","type":"insufficient_quota","code":"insufficient_quota"}}`))
		r.matches("an added Retry-After", r.send(r.hi()).header.Get("Retry-After"), "[1-9][0-9]?")
		equal(r, "Retry-After when out of money", r.send(r.hi()).header.Get("Retry-After"), "")
	})
	translating.to(messages).each(t, func(r *rig) {
		overloaded := fake.Failure(messages, 529, "Overloaded")
		first, _ := halves(messages, "hello")
		r.up.Queue(overloaded, fake.Events(append(first, fake.Event(overloaded.Writes[0]))...))
		r.failed(r.send(r.hi()), 529, "Overloaded")
		r.broke(r.send(r.hi()), "Overloaded")
	})
}

func TestOverflowIsSaidInTheWordsThatMakeTheClientCompact(t *testing.T) {
	translating.each(t, func(r *rig) {
		answers := []fake.Responder{
			fake.JSON(400, `{"error":{"code":"context_length_exceeded","message":"too big"}}`),
			fake.Failure(r.upstream, 400, "prompt is too long: 210000 tokens > 200000 maximum"),
			fake.Failure(r.upstream, 400, "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens."),
			fake.Failure(r.upstream, 400, "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)."),
			fake.Failure(r.upstream, 500, "the request exceeds the available context size, try increasing it"),
		}
		if r.upstream == responses {
			answers = append(answers, fake.Events(fake.Event(
				`{"type":"response.failed","response":{"id":"resp_1","status":"failed","error":{"code":"context_length_exceeded","message":"too big"}}}`)))
		}
		r.up.Queue(answers...)
		for i := range answers {
			got := r.send(r.hi())
			r.failed(got, http.StatusBadRequest)
			r.holds(got.raw, `{"error.type":"invalid_request_error"}`)
			if r.client == messages {
				r.contains(got.Error, "prompt is too long")
			} else {
				r.holds(got.raw, `{"error.code":"context_length_exceeded"}`)
			}
			r.called(i + 1)
		}
	})
}

func TestAnErrorInsideA200IsAnError(t *testing.T) {
	all.each(t, func(r *rig) {
		first, _ := halves(r.upstream, "hello")
		failure := fake.FailureFrames(r.upstream, "boom")
		r.up.Queue(fake.JSON(http.StatusOK, fake.Failure(r.upstream, 500, "boom").Writes[0]), fake.Events(failure...), fake.Events(append(first, failure...)...))
		for range 2 {
			got := r.send(r.hi())
			r.failed(got, max(got.status, http.StatusInternalServerError), "boom")
		}
		r.broke(r.send(r.hi()), "boom")
		r.called(3)
	})
}

// withSpare gives the model a second target, in the client's own format.
func (r *rig) withSpare() *fake.Server {
	spare := fake.Start(r.T, r.client)
	spare.Always(fake.Say(fake.Text("spare")))
	r.configure("upstreams.spare", fmt.Sprintf(`{"url":%q,"format":%q}`, spare.URL, r.client))
	r.configure("models.m.targets", `[{"upstream":"up"},{"upstream":"spare"}]`)
	return spare
}

func TestFailoverHappensOnlyBeforeAnyOutput(t *testing.T) {
	for name, fault := range map[string]func(format string) fake.Responder{
		"reset":       func(string) fake.Responder { return abort() },
		"429":         func(format string) fake.Responder { return fake.Failure(format, 429, "slow") },
		"500":         func(format string) fake.Responder { return fake.Failure(format, 500, "boom") },
		"first event": func(format string) fake.Responder { return fake.Events(fake.FailureFrames(format, "boom")...) },
	} {
		t.Run(name, func(t *testing.T) {
			translating.each(t, func(r *rig) {
				r.withSpare()
				r.up.Always(fault(r.upstream))
				equal(r, "the answer", r.ask(r.hi()).Text, "spare")
				equal(r, "the answer while the first target rests", r.ask(r.hi()).Text, "spare")
				r.called(1)
			})
		})
	}
	translating.streamed(t, func(r *rig) {
		spare := r.withSpare()
		first, _ := halves(r.upstream, "hello")
		r.up.Always(fake.Failure(r.upstream, 400, "bad"))
		r.failed(r.send(r.hi()), 400, "bad")
		r.up.Always(fake.Events(append(first, fake.FailureFrames(r.upstream, "boom")...)...))
		r.broke(r.send(r.hi()), "boom")
		equal(r, "calls of the second target", len(spare.Requests()), 0)
	})
}

// Gemini wraps its error in an array.
func TestAnErrorArrayLabelledAsAStreamKeepsItsMessage(t *testing.T) {
	all.each(t, func(r *rig) {
		r.up.Always(fake.Events(`[{"error":{"code":429,"message":"slow"}}]`))
		r.failed(r.send(r.hi()), http.StatusTooManyRequests, "slow")
	})
}
