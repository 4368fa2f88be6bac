package traffic

import (
	"fmt"

	"github.com/tidwall/gjson"
)

// ollamaLine is a frame or, with ollamaEnd, a whole reply. Only text is written in this format.
func ollamaLine(text, end string) string {
	return fmt.Sprintf(`{"model":%q,"created_at":"2026-09-21T14:13:20.385406455Z",`+
		`"message":{"role":"assistant","content":%s},%s}`+"\n", Model, quote(text), end)
}

func (r Reply) ollamaEnd() string {
	return fmt.Sprintf(`"done":true,"done_reason":"stop","total_duration":4883583458,"load_duration":1334875,`+
		`"prompt_eval_count":%d,"prompt_eval_duration":342546000,"eval_count":%d,"eval_duration":4535599000`,
		inputTokens, len(r.Deltas))
}

func (r Reply) ollamaStream() Stream {
	s := Stream{Tail: []string{ollamaLine("", r.ollamaEnd())}}
	for _, delta := range r.Deltas {
		s.Deltas = append(s.Deltas, ollamaLine(delta, `"done":false`))
	}
	return s
}

func (r *reading) ollama(line gjson.Result) {
	r.text.WriteString(line.Get("message.content").Str)
	r.outputTokens = line.Get("eval_count").Int()
	r.stopped = line.Get("done_reason").Str == "stop"
	r.finished = r.stopped
}
