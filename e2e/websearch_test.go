package e2e

import "testing"

var webSearch = by{
	messages: `{"tools.0.type":"web_search_20250305","tools.0.name":"web_search","tools.0.allowed_domains":["a.example"],
		"tools.0.user_location":{"type":"approximate","city":"Oslo"}}`,
	responses: `{"tools.0.type":"web_search","tools.0.filters.allowed_domains":["a.example"],"tools.0.user_location":{"type":"approximate","city":"Oslo"}}`,
}

func TestWebSearchAndItsCitationsFromMessages(t *testing.T) {
	translating.to(messages).each(t, func(r *rig) {
		r.up.Queue(r.messagesSays("end_turn",
			`{"type":"server_tool_use","id":"srvtoolu_1","name":"web_search","input":{"query":"fjords"}}`,
			`{"type":"web_search_tool_result","tool_use_id":"srvtoolu_1","content":[{"type":"web_search_result","url":"https://a.example/f","title":"F","encrypted_content":"E"}]}`,
			`{"type":"text","text":"Så: "}`,
			`{"type":"text","text":"deep","citations":[{"type":"web_search_result_location","url":"https://a.example/f","title":"F","cited_text":"c","encrypted_index":"I"}]}`))
		if r.client == chat {
			got := r.converse(r.hi())
			equal(r, "text", got.Text, "Så: deep")
			r.holds(got.whole, `{"choices.0.message.annotations.0.url_citation":{"url":"https://a.example/f","title":"F","start_index":4,"end_index":8}}`)
			return
		}
		got := r.converse(r.hi().with(webSearch.of(responses)))
		r.sent(`{"tools.0.name":"web_search","tools.0.allowed_domains":["a.example"],"tools.0.user_location.city":"Oslo"}`)
		equal(r, "text", got.Text, "Så: deep")
		r.holds(got.whole, `{"output.0.type":"web_search_call","output.0.status":"completed","output.0.action.query":"fjords"}`)
		var cited []string
		for _, part := range got.get("output.#.content|@flatten").Array() {
			for _, a := range part.Get("annotations").Array() {
				cited = append(cited, a.Get("url").Str, string([]rune(part.Get("text").Str)[a.Get("start_index").Int():a.Get("end_index").Int()]))
			}
		}
		equal(r, "what is cited", cited, []string{"https://a.example/f", "deep"})
	})
}

func TestWebSearchAndItsCitationsFromResponses(t *testing.T) {
	translating.to(responses).each(t, func(r *rig) {
		r.up.Queue(r.responsesSays(
			`{"type":"web_search_call","id":"ws_1","status":"completed","action":{"type":"search","query":"fjords"}}`,
			`{"type":"message","id":"msg_1","role":"assistant","status":"completed","content":[{"type":"output_text","text":"Så: deep","annotations":[`+
				`{"type":"url_citation","url":"https://a.example/f","title":"F","start_index":4,"end_index":8}]}]}`))
		if r.client == chat {
			r.holds(r.converse(r.hi()).whole, `{"choices.0.message.content":"Så: deep",
				"choices.0.message.annotations.0.url_citation":{"url":"https://a.example/f","title":"F","start_index":4,"end_index":8}}`)
			return
		}
		got := r.converse(r.hi().with(webSearch.of(messages)))
		r.sent(webSearch.of(responses))
		equal(r, "text", got.Text, "Så: deep")
		r.holds(got.whole, `{"stop_reason":"end_turn","content.0.type":"server_tool_use","content.0.input.query":"fjords",
			"content.1.type":"web_search_tool_result","content.#.citations|@flatten|#.url":["https://a.example/f"]}`)
	})
}
