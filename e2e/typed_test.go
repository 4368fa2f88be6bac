package e2e

import (
	"errors"
	"io"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/openai/openai-go/v3"
	openairesponses "github.com/openai/openai-go/v3/responses"
	goopenai "github.com/sashabaranov/go-openai"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
)

// Other tests hand the SDKs a ready body. Here the SDKs write it, from their own types.
func TestRequestsAsTheSDKsWriteThem(t *testing.T) {
	test := func(send func(r *rig) string) func(*rig) {
		return func(r *rig) {
			r.configure("strict", "true")
			equal(r, "text", send(r), "ok")
			r.history(system("A"), user("hi"), call("c1", "f", "{}"), result("c1", "done"))
			equal(r, "the tool", r.seen().Tools[0].Name, "f")
		}
	}
	all.from(chat).whole(t, test(func(r *rig) string {
		called := openai.ChatCompletionAssistantMessageParam{ToolCalls: []openai.ChatCompletionMessageToolCallUnionParam{{
			OfFunction: &openai.ChatCompletionMessageFunctionToolCallParam{
				ID: "c1", Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: "f", Arguments: "{}"},
			},
		}}}
		completion, err := openAIClient(&tap{rig: r}).Chat.Completions.New(r.Context(), openai.ChatCompletionNewParams{
			Model: "m", Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{Name: "f"})},
			Messages: []openai.ChatCompletionMessageParamUnion{
				openai.DeveloperMessage("A"), openai.UserMessage("hi"), {OfAssistant: &called}, openai.ToolMessage("done", "c1"),
			},
		})
		r.check(err)
		return completion.Choices[0].Message.Content
	}))
	all.from(messages).whole(t, test(func(r *rig) string {
		message, err := anthropicClient(&tap{rig: r}).Messages.New(r.Context(), anthropic.MessageNewParams{
			Model: "m", MaxTokens: 100, System: []anthropic.TextBlockParam{{Text: "A"}},
			Tools: []anthropic.ToolUnionParam{anthropic.ToolUnionParamOfTool(anthropic.ToolInputSchemaParam{Properties: struct{}{}}, "f")},
			Messages: []anthropic.MessageParam{
				anthropic.NewUserMessage(anthropic.NewTextBlock("hi")),
				anthropic.NewAssistantMessage(anthropic.NewToolUseBlock("c1", map[string]int{}, "f")),
				anthropic.NewUserMessage(anthropic.NewToolResultBlock("c1", "done", false)),
			},
		})
		r.check(err)
		return message.Content[0].Text
	}))
	all.from(responses).whole(t, test(func(r *rig) string {
		output := openairesponses.ResponseInputItemParamOfFunctionCallOutput("done")
		output.OfFunctionCallOutput.CallID = openai.String("c1")
		response, err := openAIClient(&tap{rig: r}).Responses.New(r.Context(), openairesponses.ResponseNewParams{
			Model: "m", Instructions: openai.String("A"), Tools: []openairesponses.ToolUnionParam{openairesponses.ToolParamOfFunction("f", nil, false)},
			Input: openairesponses.ResponseNewParamsInputUnion{OfInputItemList: openairesponses.ResponseInputParam{
				openairesponses.ResponseInputItemParamOfMessage("hi", "user"), openairesponses.ResponseInputItemParamOfFunctionCall("{}", "c1", "f"), output,
			}},
		})
		r.check(err)
		return response.OutputText()
	}))
}

func TestTheCommunitySDKReadsResponses(t *testing.T) {
	all.from(responses).each(t, func(r *rig) {
		r.up.Queue(fake.Say(fake.Reasoning("hm"), fake.Text(awkward), fake.Call("c1", "f", "{}")))
		client, request := goOpenAIClient(&tap{rig: r}), goopenai.CreateResponseRequest{Model: "m", Input: "hi"}
		var response goopenai.CreateResponseResponse
		var err error
		if r.stream {
			stream, err := client.CreateResponseStream(r.Context(), request)
			r.check(err)
			defer stream.Close()
			for event, err := stream.Recv(); !errors.Is(err, io.EOF); event, err = stream.Recv() {
				r.check(err)
				if event.Response != nil {
					response = *event.Response
				}
			}
		} else {
			response, err = client.CreateResponse(r.Context(), request)
			r.check(err)
		}
		equal(r, "text", response.GetOutputText(), awkward)
		equal(r, "items and tokens", []int{len(response.Output), response.Usage.TotalTokens}, []int{3, 18})
	})
}
