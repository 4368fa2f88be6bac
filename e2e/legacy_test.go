package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	oldanthropic "github.com/anthropics/anthropic-sdk-go"
	oldoption "github.com/anthropics/anthropic-sdk-go/option"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	goopenai "github.com/sashabaranov/go-openai"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

// eachUpstream has a route to each format. The legacy clients are the tests' own.
var eachUpstream = all.from(chat)

// azureClient calls every model through the deployment "prod".
func (r *rig) azureClient() *goopenai.Client {
	settings := goopenai.DefaultAzureConfig(clientKey, r.url())
	settings.HTTPClient = r.http
	settings.AzureModelMapperFunc = func(string) string { return "prod" }
	return goopenai.NewClientWithConfig(settings)
}

// drain calls each with what an old client's stream gives, to its end.
func drain[T any](r *rig, next func() (T, error), each func(T)) {
	r.Helper()
	for {
		chunk, err := next()
		if errors.Is(err, io.EOF) {
			return
		}
		r.check(err)
		each(chunk)
	}
}

func (r *rig) spoken() (turns []string) {
	for _, part := range r.parts(wirecheck.TextPart) {
		turns = append(turns, part.Text)
	}
	return turns
}

func TestAzuresClientCompletesOnAnyUpstream(t *testing.T) {
	eachUpstream.each(t, func(r *rig) {
		r.configure("keys", fmt.Sprintf("[%q]", clientKey))
		r.configure("models.prod.targets", `[{"upstream":"up","model":"real"}]`)
		answer := fake.Say(fake.Reasoning("Hm."), fake.Text("a \"café\"\n"))
		answer.Stop = wirecheck.Limit
		r.up.Always(answer)
		request := goopenai.CompletionRequest{Model: "davinci-002", Prompt: "Name a place:", MaxTokens: 20, Echo: true}
		var text, reason string
		read := func(reply goopenai.CompletionResponse) {
			equal(r, "the object and model", reply.Object+" "+reply.Model, "text_completion prod")
			text, reason = text+reply.Choices[0].Text, reply.Choices[0].FinishReason
		}
		if r.stream {
			stream, err := r.azureClient().CreateCompletionStream(r.Context(), request)
			r.check(err)
			defer stream.Close()
			drain(r, stream.Recv, read)
		} else {
			reply, err := r.azureClient().CreateCompletion(r.Context(), request)
			r.check(err)
			read(reply)
			equal(r, "the total", reply.Usage.TotalTokens, 18)
		}
		equal(r, "the reply", text+reason, "Name a place:a \"café\"\nlength")
		equal(r, "the prompt", r.spoken(), []string{"Name a place:"})
		equal(r, "the model and query", r.seen().Model+r.seen().Query, "real")
	})
}

func TestAzuresClientGetsSeveralChoicesFromAnyUpstream(t *testing.T) {
	eachUpstream.each(t, func(r *rig) {
		r.up.Queue(fake.Say(fake.Text("red one")), fake.Say(fake.Text("green one")), fake.Say(fake.Text("blue one")))
		request := goopenai.ChatCompletionRequest{
			Model: "gpt-4", N: 3, Messages: []goopenai.ChatCompletionMessage{{Role: "user", Content: "A colour?"}},
		}
		texts, total := make([]string, 3), 0
		if r.stream {
			stream, err := r.azureClient().CreateChatCompletionStream(r.Context(), request)
			r.check(err)
			defer stream.Close()
			drain(r, stream.Recv, func(chunk goopenai.ChatCompletionStreamResponse) {
				texts[chunk.Choices[0].Index] += chunk.Choices[0].Delta.Content
				if chunk.Usage != nil {
					total += chunk.Usage.TotalTokens
				}
			})
		} else {
			reply, err := r.azureClient().CreateChatCompletion(r.Context(), request)
			r.check(err)
			for _, choice := range reply.Choices {
				texts[choice.Index] += choice.Message.Content
			}
			total = reply.Usage.TotalTokens
		}
		slices.Sort(texts)
		equal(r, "the choices", texts, []string{"blue one", "green one", "red one"})
		equal(r, "the total", total, 3*18)
		equal(r, "the model and query", r.seen().Model+r.seen().Query, "prod")
		r.called(3)
	})
}

func TestTheOfficialSDKAccumulatesMergedChoices(t *testing.T) {
	eachUpstream.streamed(t, func(r *rig) {
		r.up.Always(fake.Say(fake.Text("Looking."), fake.Call("", "f", `{"city":"Oslo"}`)))
		client := openai.NewClient(option.WithBaseURL(r.url()+"/openai/v1"), option.WithAPIKey(clientKey),
			option.WithHTTPClient(r.http), option.WithMaxRetries(0))
		stream := client.Chat.Completions.NewStreaming(r.Context(), openai.ChatCompletionNewParams{
			Model: "m", N: openai.Int(4), Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage("hi")},
			StreamOptions: openai.ChatCompletionStreamOptionsParam{IncludeUsage: openai.Bool(true)},
		})
		var reply openai.ChatCompletionAccumulator
		for stream.Next() {
			equal(r, "the chunk belongs", reply.AddChunk(stream.Current()), true)
		}
		r.check(stream.Err())
		var got []string
		for _, c := range reply.Choices {
			got = append(got, c.Message.Content+c.Message.ToolCalls[0].Function.Arguments+c.FinishReason)
		}
		equal(r, "the choices", got, slices.Repeat([]string{`Looking.{"city":"Oslo"}tool_calls`}, 4))
		equal(r, "the total", reply.Usage.TotalTokens, 4*18)
	})
}

func TestABatchOfPromptsKeepsItsOrder(t *testing.T) {
	eachUpstream.each(t, func(r *rig) {
		r.up.Always(fake.Func(func(w http.ResponseWriter, request *fake.Request) {
			fake.Say(fake.Text(map[bool]string{true: "1", false: "2"}[bytes.Contains(request.Body, []byte("first"))])).
				Respond(w, request)
		}))
		client := openai.NewClient(option.WithBaseURL(r.url()+"/v1/engines/m"), option.WithAPIKey(clientKey),
			option.WithHTTPClient(r.http), option.WithMaxRetries(0))
		request := openai.CompletionNewParams{
			Prompt: openai.CompletionNewParamsPromptUnion{OfArrayOfStrings: []string{"first", "second"}},
			N:      openai.Int(2), BestOf: openai.Int(1), Echo: openai.Bool(true),
		}
		texts := make([]string, 4)
		read := func(reply openai.Completion) {
			for _, choice := range reply.Choices {
				texts[choice.Index] += choice.Text
			}
		}
		if r.stream {
			stream := client.Completions.NewStreaming(r.Context(), request)
			for stream.Next() {
				read(stream.Current())
			}
			r.check(stream.Err())
		} else {
			reply, err := client.Completions.New(r.Context(), request)
			r.check(err)
			read(*reply)
		}
		equal(r, "the choices", texts, []string{"first1", "first1", "second2", "second2"})
	})
}

func TestAnthropicsOldSDKCompletesOnAnyUpstream(t *testing.T) {
	eachUpstream.each(t, func(r *rig) {
		r.up.Always(fake.Say(fake.Text("Paris, of course.")))
		client := oldanthropic.NewClient(oldoption.WithBaseURL(r.url()), oldoption.WithAPIKey(clientKey),
			oldoption.WithHTTPClient(r.http), oldoption.WithMaxRetries(0))
		request := oldanthropic.CompletionNewParams{
			Model: "claude-2.1", MaxTokensToSample: 99,
			Prompt: "Be brief.\n\nHuman: Hello\n\nAssistant: Hi.\n\nHuman: The capital of France?\n\nAssistant:",
		}
		var text, reason string
		if r.stream {
			stream := client.Completions.NewStreaming(r.Context(), request)
			for stream.Next() {
				text, reason = text+stream.Current().Completion, stream.Current().StopReason
			}
			r.check(stream.Err())
		} else {
			reply, err := client.Completions.New(r.Context(), request)
			r.check(err)
			text, reason = reply.Completion, reply.StopReason
		}
		equal(r, "the reply", text+reason, "Paris, of course.stop_sequence")
		r.contains(strings.Join(r.spoken(), "|"), "Hello|Hi.|The capital of France?")
		r.contains(string(r.seen().Body), "Be brief.")
		r.lacks(string(r.seen().Body), "Human:")
	})
}
