// Package demo is the scripted upstream of `triglot demo`: a Chat Completions
// server with no model behind it. It takes any model name, and can reason,
// stream and call a tool, so that every part of a client can be tried.
package demo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/sse"
)

// Model is the name that the upstream lists. It answers to any other too.
const Model = "demo"

// Handler serves the upstream under /v1. A stream pauses for pace after each
// word, so that it can be watched.
func Handler(pace time.Duration) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) { complete(w, r, pace) })
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, json.RawMessage(
			`{"object":"list","data":[{"id":"`+Model+`","object":"model","created":0,"owned_by":"triglot"}]}`))
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		writeError(w, http.StatusNotFound, "the demo's scripted upstream only generates text")
	})
	return mux
}

type completion struct {
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`
}

type choice struct {
	Index        int      `json:"index"`
	Message      *message `json:"message,omitempty"`
	Delta        *delta   `json:"delta,omitempty"`
	FinishReason *string  `json:"finish_reason"`
}

type message struct {
	Role      string     `json:"role"`
	Content   *string    `json:"content"`
	Reasoning *string    `json:"reasoning_content"`
	ToolCalls []toolCall `json:"tool_calls,omitempty"`
}

type delta struct {
	Role      string     `json:"role,omitempty"`
	Content   string     `json:"content,omitempty"`
	Reasoning string     `json:"reasoning_content,omitempty"`
	ToolCalls []toolCall `json:"tool_calls,omitempty"`
}

type toolCall struct {
	Index    *int     `json:"index,omitempty"` // only in a stream
	ID       string   `json:"id,omitempty"`
	Type     string   `json:"type,omitempty"`
	Function function `json:"function"`
}

type function struct {
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments"`
}

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
	Details    struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

func complete(w http.ResponseWriter, r *http.Request, pace time.Duration) {
	body, err := io.ReadAll(r.Body) // the proxy in front has bounded and validated it
	if err != nil {
		writeError(w, http.StatusBadRequest, err.Error())
		return
	}
	request := gjson.ParseBytes(body)
	t := play(request)

	u := &usage{Prompt: len(body)/4 + 1, Completion: t.tokens()}
	u.Total, u.Details.Reasoning = u.Prompt+u.Completion, len(t.reasoning)
	reply := completion{
		ID:      fmt.Sprintf("chatcmpl-%016x%016x", rand.Uint64(), rand.Uint64()),
		Created: time.Now().Unix(),
		Model:   cmp.Or(request.Get("model").Str, Model),
		Usage:   u,
	}
	if request.Get("stream").Bool() {
		stream(w, reply, t, pace, request.Get("stream_options.include_usage").Bool())
		return
	}
	m := &message{Role: "assistant", Content: joined(t.text), Reasoning: joined(t.reasoning)}
	if t.tool != "" {
		m.ToolCalls = []toolCall{newCall(t.tool, strings.Join(t.arguments, ""))}
	}
	reply.Object, reply.Choices = "chat.completion", []choice{{Message: m, FinishReason: &t.finish}}
	writeJSON(w, http.StatusOK, reply)
}

func joined(words []string) *string {
	if len(words) == 0 {
		return nil
	}
	return new(strings.Join(words, ""))
}

func newCall(name, arguments string) toolCall {
	return toolCall{ID: fmt.Sprintf("call_%016x", rand.Uint64()), Type: "function", Function: function{name, arguments}}
}

func (t *turn) deltas() []delta {
	deltas := []delta{{Role: "assistant"}}
	for _, word := range t.reasoning {
		deltas = append(deltas, delta{Reasoning: word})
	}
	for _, word := range t.text {
		deltas = append(deltas, delta{Content: word})
	}
	if t.tool != "" {
		opening := newCall(t.tool, "")
		opening.Index = new(0)
		deltas = append(deltas, delta{ToolCalls: []toolCall{opening}})
	}
	for _, piece := range t.arguments {
		deltas = append(deltas, delta{ToolCalls: []toolCall{{Index: new(0), Function: function{Arguments: piece}}}})
	}
	return deltas
}

func stream(w http.ResponseWriter, chunk completion, t *turn, pace time.Duration, trailingUsage bool) {
	w.Header().Set("Content-Type", "text/event-stream")
	chunk.Object = "chat.completion.chunk"
	total := chunk.Usage
	send := func(u *usage, choices ...choice) bool {
		chunk.Usage, chunk.Choices = u, append([]choice{}, choices...)
		data, err := json.Marshal(chunk)
		if err == nil {
			_, err = w.Write(sse.AppendFrame(nil, "", data))
		}
		return err == nil && http.NewResponseController(w).Flush() == nil
	}
	for _, d := range t.deltas() {
		if !send(nil, choice{Delta: &d}) {
			return
		}
		time.Sleep(pace)
	}
	last := choice{Delta: &delta{}, FinishReason: &t.finish}
	if trailingUsage {
		send(nil, last)
		send(total)
	} else {
		send(total, last)
	}
	_, _ = w.Write(sse.AppendFrame(nil, "", []byte("[DONE]"))) // a client that has left needs no ending
}

func writeError(w http.ResponseWriter, status int, text string) {
	writeJSON(w, status, map[string]map[string]string{"error": {"type": "invalid_request_error", "message": text}})
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has left
}
