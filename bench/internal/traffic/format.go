package traffic

// Format is an API as it is on the wire.
type Format string

// The formats, named as triglot's flags name them.
const (
	Chat      Format = "chat"
	Messages  Format = "messages"
	Responses Format = "responses"

	Completions Format = "completions" // only a client's
	Ollama      Format = "ollama"      // only an upstream's
	Bedrock     Format = "bedrock"     // only an upstream's: messages, at other paths and in other frames
)

// Formats lists those that both clients and upstreams speak.
var Formats = []Format{Chat, Messages, Responses}

// Path is the endpoint that generates a reply.
func (f Format) Path(stream bool) string {
	switch {
	case f == Completions:
		return "/v1/completions"
	case f == Ollama:
		return "/api/chat"
	case f == Bedrock && stream:
		return "/model/" + Model + "/invoke-with-response-stream"
	case f == Bedrock:
		return "/model/" + Model + "/invoke"
	}
	return f.pick("/v1/chat/completions", "/v1/messages", "/v1/responses")
}

// CountPath is the endpoint that counts tokens. Chat has none.
func (f Format) CountPath() string {
	return f.pick("", "/v1/messages/count_tokens", "/v1/responses/input_tokens")
}

// StreamType is the content type of a stream.
func (f Format) StreamType() string {
	switch f {
	case Ollama:
		return "application/x-ndjson"
	case Bedrock:
		return "application/vnd.amazon.eventstream"
	default:
		return "text/event-stream; charset=utf-8"
	}
}

func (f Format) pick(chat, messages, responses string) string {
	switch f {
	case Chat:
		return chat
	case Messages:
		return messages
	default:
		return responses
	}
}
