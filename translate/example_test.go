package translate_test

import (
	"fmt"
	"log"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

func Example() {
	body := []byte(`{"model":"claude-opus-5","seed":7,"messages":[{"role":"user","content":"Hello"}]}`)
	request, err := translate.ParseRequest(translate.Chat, body, translate.ParseOptions{})
	if err != nil {
		log.Fatal(err)
	}
	claude := profile.For("anthropic", request.Model())
	sent, exchange, err := request.Translate(nil, &translate.Target{Format: translate.Messages, Profile: &claude})
	if err != nil {
		log.Fatal(err)
	}
	request.Release()
	defer exchange.Release()
	fmt.Printf("POST %s %s\ndropped: %s\n", exchange.UpstreamPath(), sent, exchange.Dropped())

	reply := exchange.FeedWhole(nil, []byte(`{"content":[{"type":"text","text":"Hi!"}],"stop_reason":"end_turn","usage":{"input_tokens":8,"output_tokens":3}}`))
	fmt.Println(gjson.GetBytes(reply, "choices.0.message.content"), gjson.GetBytes(reply, "usage.total_tokens"))
	// Output:
	// POST /messages {"model":"claude-opus-5","max_tokens":32000,"cache_control":{"type":"ephemeral"},"messages":[{"role":"user","content":[{"type":"text","text":"Hello"}]}]}
	// dropped: seed
	// Hi! 11
}

func ExampleExchange_Feed() {
	exchange := translate.NewExchange(translate.Messages, translate.Chat, true)
	defer exchange.Release()

	out := exchange.Feed(nil, []byte(`data: {"choices":[{"delta":{"content":"Hel"}}]}`+"\n\n"))
	out = exchange.Feed(out[:0], []byte(`data: {"choices":[{"delta":{"content":"lo"}}]}`+"\n\n"))
	fmt.Printf("%s", exchange.End(out))
	// Output:
	// event: content_block_delta
	// data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"lo"}}
	//
	// event: error
	// data: {"type":"error","error":{"type":"api_error","message":"the upstream's stream ended before its reply was complete; try again later"}}
}

func ExampleReadError() {
	e := translate.ReadError(400, []byte(`{"error":{"code":"context_length_exceeded","message":"too big"}}`))
	fmt.Printf("%d %s\n", e.Status, e.AppendBody(nil, translate.Messages))
	// Output: 400 {"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: too big"}}
}
