package traffic

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"
)

func (r Reply) bedrockStream() Stream {
	s := r.messagesStream()
	for _, frames := range [][]string{s.Head, s.Deltas, s.Tail} {
		for i, frame := range frames {
			_, data, _ := strings.Cut(frame, "data: ")
			frames[i] = bedrockMessage(strings.TrimSpace(data))
		}
	}
	return s
}

// bedrockMessage wraps an event in a binary message, which Bedrock pads with the member "p".
func bedrockMessage(event string) string {
	encoded := base64.StdEncoding.EncodeToString([]byte(event))
	m := eventstream.Message{Payload: fmt.Appendf(nil, `{"bytes":%q,"p":"abcdefghijklmnopqrstuvwxyz"}`, encoded)}
	m.Headers.Set(":event-type", eventstream.StringValue("chunk"))
	m.Headers.Set(":content-type", eventstream.StringValue("application/json"))
	m.Headers.Set(":message-type", eventstream.StringValue("event"))
	var out strings.Builder
	_ = eventstream.NewEncoder().Encode(&out, m) // a Builder never fails
	return out.String()
}

// bedrockEvents returns the events in a stream of such messages.
func bedrockEvents(body string) ([]string, error) {
	var events []string
	for rest, decoder := strings.NewReader(body), eventstream.NewDecoder(); rest.Len() > 0; {
		m, err := decoder.Decode(rest, nil)
		if err != nil {
			return nil, fmt.Errorf("the reply is not an event stream: %w", err)
		}
		event, err := base64.StdEncoding.DecodeString(gjson.GetBytes(m.Payload, "bytes").Str)
		if err != nil {
			return nil, err
		}
		events = append(events, string(event))
	}
	return events, nil
}
