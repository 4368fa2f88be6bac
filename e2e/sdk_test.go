package e2e

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	anthropicparam "github.com/anthropics/anthropic-sdk-go/v2/packages/param"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	openairesponses "github.com/openai/openai-go/v3/responses"
	goopenai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

// An sdk sends a request with a real client library, and returns what the
// library's own types say of the reply, and the history that it makes of it.
type sdk struct {
	name    string
	call    func(ctx context.Context, wire *tap, request []byte) (wirecheck.Folded, []string, error)
	limited bool // has no field for tokens written to the cache
}

var (
	officialSDKs = map[string]sdk{
		chat:      {name: "openai-go", call: openAIChat},
		messages:  {name: "anthropic-sdk-go", call: anthropicMessages},
		responses: {name: "openai-go", call: openAIResponses},
	}
	communitySDK = sdk{name: "go-openai", call: goOpenAIChat, limited: true}
)

func (s sdk) visible(f wirecheck.Folded) wirecheck.Folded {
	if s.limited {
		f.Usage.CacheWrite = 0
	}
	return f
}

func openAIClient(wire *tap) *openai.Client {
	client := openai.NewClient(option.WithBaseURL(wire.rig.url()+"/v1"), option.WithAPIKey(wire.rig.key),
		option.WithHTTPClient(wire), option.WithMaxRetries(0))
	return &client
}

func anthropicClient(wire *tap) *anthropic.Client {
	client := anthropic.NewClient(anthropicoption.WithoutEnvironmentDefaults(), anthropicoption.WithBaseURL(wire.rig.url()),
		anthropicoption.WithAPIKey(wire.rig.key), anthropicoption.WithHTTPClient(wire), anthropicoption.WithMaxRetries(0))
	return &client
}

func goOpenAIClient(wire *tap) *goopenai.Client {
	settings := goopenai.DefaultConfig(wire.rig.key)
	settings.BaseURL, settings.HTTPClient = wire.rig.url()+"/v1", wire
	return goopenai.NewClientWithConfig(settings)
}

var sdkStops = map[string]wirecheck.Stop{
	"stop": wirecheck.End, "end_turn": wirecheck.End, "stop_sequence": wirecheck.End,
	"tool_calls": wirecheck.ToolUse, "function_call": wirecheck.ToolUse, "tool_use": wirecheck.ToolUse,
	"length": wirecheck.Limit, "max_tokens": wirecheck.Limit, "max_output_tokens": wirecheck.Limit, "pause_turn": wirecheck.Limit,
	"content_filter": wirecheck.Refusal, "refusal": wirecheck.Refusal,
}

func sdkCall(id, name, arguments string) wirecheck.Call {
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(arguments)) == nil {
		arguments = compact.String()
	}
	return wirecheck.Call{ID: id, Name: name, Arguments: arguments}
}

func sdkUsage[N int | int64](input, read, write, output, reasoning N) wirecheck.Usage {
	return wirecheck.Usage{Input: int(input), CacheRead: int(read), CacheWrite: int(write), Output: int(output), Reasoning: int(reasoning)}
}

func openAIChat(ctx context.Context, wire *tap, request []byte) (f wirecheck.Folded, replay []string, err error) {
	var params openai.ChatCompletionNewParams
	param.SetJSON(request, &params)
	service := openAIClient(wire).Chat.Completions
	var gathered openai.ChatCompletionAccumulator
	completion := &gathered.ChatCompletion
	if wire.rig.stream {
		stream := service.NewStreaming(ctx, params)
		for stream.Next() {
			chunk := stream.Current()
			chunk.ID = "" // Groq's changes midway; wirecheck sees to it that ours does not
			if !gathered.AddChunk(chunk) {
				return f, nil, errors.New("the accumulator refused " + chunk.RawJSON())
			}
			keepWhatIsSkipped(completion, chunk)
			f.Reasoning += gjson.Get(chunk.RawJSON(), "choices.0.delta.reasoning_content").Str
		}
		err = stream.Err()
	} else {
		completion, err = service.New(ctx, params)
		if err == nil {
			f.Reasoning = gjson.Get(completion.RawJSON(), "choices.0.message.reasoning_content").Str
		}
	}
	if err != nil || len(completion.Choices) == 0 {
		return f, nil, cmp.Or(err, errors.New("no choices"))
	}
	message, u := completion.Choices[0].Message, completion.Usage
	f.Text, f.Stop = message.Content+message.Refusal, sdkStops[completion.Choices[0].FinishReason]
	if message.Refusal != "" {
		f.Stop = wirecheck.Refusal
	}
	for _, c := range message.ToolCalls {
		f.Calls = append(f.Calls, sdkCall(c.ID, c.Function.Name+c.Custom.Name, c.Function.Arguments+c.Custom.Input))
	}
	f.Usage = sdkUsage(u.PromptTokens, u.PromptTokensDetails.CachedTokens, u.PromptTokensDetails.CacheWriteTokens,
		u.CompletionTokens, u.CompletionTokensDetails.ReasoningTokens)
	turn, err := json.Marshal(message.ToParam())
	return f, []string{string(turn)}, err
}

// keepWhatIsSkipped adds what the SDK's accumulator has no code for.
func keepWhatIsSkipped(completion *openai.ChatCompletion, chunk openai.ChatCompletionChunk) {
	completion.Usage.PromptTokensDetails.CacheWriteTokens += chunk.Usage.PromptTokensDetails.CacheWriteTokens
	for _, choice := range chunk.Choices {
		for _, part := range choice.Delta.ToolCalls {
			custom := &completion.Choices[choice.Index].Message.ToolCalls[max(0, part.Index)].Custom
			custom.Name += gjson.Get(part.RawJSON(), "custom.name").Str
			custom.Input += gjson.Get(part.RawJSON(), "custom.input").Str
		}
	}
}

func anthropicMessages(ctx context.Context, wire *tap, request []byte) (f wirecheck.Folded, replay []string, err error) {
	var params anthropic.MessageNewParams
	anthropicparam.SetJSON(request, &params)
	service := anthropicClient(wire).Messages
	message := &anthropic.Message{}
	if wire.rig.stream {
		stream := service.NewStreaming(ctx, params)
		for err == nil && stream.Next() {
			err = message.Accumulate(stream.Current())
		}
		err = cmp.Or(err, stream.Err())
	} else {
		message, err = service.New(ctx, params)
	}
	if err != nil {
		return f, nil, err
	}
	for _, block := range message.Content {
		switch block.Type {
		case "text":
			f.Text += block.Text
		case "thinking":
			f.Reasoning += block.Thinking
		case "tool_use":
			f.Calls = append(f.Calls, sdkCall(block.ID, block.Name, string(block.Input)))
		}
	}
	u := message.Usage
	f.Stop = sdkStops[string(message.StopReason)]
	f.Usage = sdkUsage(u.InputTokens+u.CacheReadInputTokens+u.CacheCreationInputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens,
		u.OutputTokens, u.OutputTokensDetails.ThinkingTokens)
	turn, err := json.Marshal(message.ToParam())
	return f, []string{string(turn)}, err
}

func openAIResponses(ctx context.Context, wire *tap, request []byte) (f wirecheck.Folded, replay []string, err error) {
	var params openairesponses.ResponseNewParams
	param.SetJSON(request, &params)
	service := openAIClient(wire).Responses
	response := &openairesponses.Response{}
	if wire.rig.stream {
		stream := service.NewStreaming(ctx, params)
		for stream.Next() {
			if event := stream.Current(); event.Response.ID != "" {
				*response = event.Response
			}
		}
		err = stream.Err()
	} else {
		response, err = service.New(ctx, params)
	}
	if err != nil {
		return f, nil, err
	}
	if slices.Contains([]string{"", "in_progress", "failed"}, string(response.Status)) {
		return f, nil, errors.New(string(response.Status) + ": " + response.Error.Message)
	}
	f.Stop = sdkStops[response.IncompleteDetails.Reason]
	for _, item := range response.Output {
		foldItem(item, &f)
		replay = append(replay, item.RawJSON())
	}
	if len(f.Calls) > 0 {
		f.Stop = cmp.Or(f.Stop, wirecheck.ToolUse)
	}
	u := response.Usage
	f.Stop = cmp.Or(f.Stop, wirecheck.End)
	f.Usage = sdkUsage(u.InputTokens, u.InputTokensDetails.CachedTokens, u.InputTokensDetails.CacheWriteTokens,
		u.OutputTokens, u.OutputTokensDetails.ReasoningTokens)
	return f, replay, nil
}

func foldItem(item openairesponses.ResponseOutputItemUnion, f *wirecheck.Folded) {
	switch item := item.AsAny().(type) {
	case openairesponses.ResponseOutputMessage:
		for _, part := range item.Content {
			f.Text += part.Text + part.Refusal
			if part.Type == "refusal" {
				f.Stop = wirecheck.Refusal
			}
		}
	case openairesponses.ResponseReasoningItem:
		var summary, content string
		for _, part := range item.Summary {
			summary += part.Text
		}
		for _, part := range item.Content {
			content += part.Text
		}
		f.Reasoning += summary
		if content != summary {
			f.Reasoning += content
		}
	case openairesponses.ResponseFunctionToolCall:
		f.Calls = append(f.Calls, sdkCall(item.CallID, item.Name, item.Arguments))
	case openairesponses.ResponseCustomToolCall:
		f.Calls = append(f.Calls, wirecheck.Call{ID: item.CallID, Name: item.Name, Arguments: item.Input})
	}
}

func goOpenAIChat(ctx context.Context, wire *tap, request []byte) (f wirecheck.Folded, replay []string, err error) {
	var params goopenai.ChatCompletionRequest
	if err := json.Unmarshal(request, &params); err != nil {
		return f, nil, err
	}
	client := goOpenAIClient(wire)
	var completion goopenai.ChatCompletionResponse
	if wire.rig.stream {
		completion, err = gatherGoOpenAI(ctx, client, params)
	} else {
		completion, err = client.CreateChatCompletion(ctx, params)
	}
	if err != nil {
		return f, nil, err
	}
	message, u := completion.Choices[0].Message, completion.Usage
	f.Text, f.Reasoning, f.Stop = message.Content, message.ReasoningContent, sdkStops[string(completion.Choices[0].FinishReason)]
	for _, c := range message.ToolCalls {
		f.Calls = append(f.Calls, sdkCall(c.ID, c.Function.Name, c.Function.Arguments))
	}
	in, out := cmp.Or(u.PromptTokensDetails, &goopenai.PromptTokensDetails{}), cmp.Or(u.CompletionTokensDetails, &goopenai.CompletionTokensDetails{})
	f.Usage = sdkUsage(u.PromptTokens, in.CachedTokens, 0, u.CompletionTokens, out.ReasoningTokens)
	turn, err := json.Marshal(message)
	return f, []string{string(turn)}, err
}

// gatherGoOpenAI reads a stream as that library's users do: it has no accumulator,
// and its examples take the first choice of every chunk.
func gatherGoOpenAI(ctx context.Context, client *goopenai.Client, params goopenai.ChatCompletionRequest) (goopenai.ChatCompletionResponse, error) {
	completion := goopenai.ChatCompletionResponse{Choices: make([]goopenai.ChatCompletionChoice, 1)}
	stream, err := client.CreateChatCompletionStream(ctx, params)
	if err != nil {
		return completion, err
	}
	defer stream.Close()
	for message := &completion.Choices[0].Message; ; {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return completion, nil
		}
		if err != nil || len(chunk.Choices) == 0 {
			return completion, cmp.Or(err, errors.New("a chunk with no choices, which was not asked for"))
		}
		delta := chunk.Choices[0].Delta
		message.Role = cmp.Or(delta.Role, message.Role)
		message.Content += delta.Content
		message.ReasoningContent += delta.ReasoningContent
		for _, c := range delta.ToolCalls {
			if *c.Index == len(message.ToolCalls) {
				message.ToolCalls = append(message.ToolCalls, c)
			} else {
				message.ToolCalls[*c.Index].Function.Arguments += c.Function.Arguments
			}
		}
		completion.Choices[0].FinishReason = chunk.Choices[0].FinishReason
		completion.Usage = *cmp.Or(chunk.Usage, &completion.Usage)
	}
}
