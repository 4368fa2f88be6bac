package model

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// IsErrorEnvelope reports whether an object that came with a status of success,
// whole or as a frame, is really an error. It allocates nothing.
func IsErrorEnvelope(root outline.Value) bool {
	var worded, failed, replies bool
	for name, v := range root.Members() {
		switch name {
		case "choices", "content", "output", "delta", "item":
			replies = replies || !v.Empty()
		case "error":
			if saysFailure(v) {
				return true
			}
		case "base_resp": // MiniMax, which has one in every reply
			if isFailureCode(v.Get("status_code")) {
				return true
			}
		case "type", "object":
			failed = failed || strings.HasSuffix(v.Name(), "error")
			worded = worded || v.Name() == "error"
		case "detail", "errors":
			worded, failed = worded || !v.Empty(), failed || !v.Empty()
		case "code", "error_code", "status_code", "statusCode":
			failed = failed || isFailureCode(v)
		case "status":
			failed = failed || isErrorStatus(v.Int()) || v.Name() == "error"
		case "success":
			failed = failed || v.Kind() == outline.Bool && !v.True()
		default:
			complains := v.Text() != "" && strings.HasPrefix(name, "error ") // the words have run into the key
			worded = worded || complains || v.Text() != "" && slices.Contains(messageKeys, name)
			failed = failed || complains
		}
	}
	return worded && failed && !replies
}

// saysFailure allows for servers that fill in an empty error beside a good reply.
func saysFailure(v outline.Value) bool {
	for _, member := range v.Members() {
		if isFailureCode(member) {
			return true
		}
	}
	return v.Kind() != outline.Object && isFailureCode(v)
}

func isFailureCode(v outline.Value) bool {
	switch strings.Trim(string(v.Raw()), `"`) {
	case "0", "200", "false", "ok", "OK", "success", "Success":
		return false
	}
	return !v.Empty()
}

// messageKeys are the members that hold an error's words, or another envelope.
var messageKeys = []string{
	"message", "Message", "msg", "status_msg", "error_msg", "error_message", "errorMessage", "error_description",
	"error", "base_resp", "detail", "errors",
}

const (
	maxEnvelopes  = 16 // inside one another
	maxComplaints = 8  // in a list
)

// envelope gathers what an error body says beside its words. Of nested
// envelopes the innermost counts, since gateways wrap the real error.
type envelope struct {
	kind, code, param string
	status            int
	labels            []string // every type, code and status name, at any depth
	depth             int
}

// readBody returns the words of a JSON body, or of an event stream's first frame.
func (e *envelope) readBody(body string) string {
	body = strings.TrimPrefix(body, "\ufeff")
	if words := e.readJSON(body); words != "" {
		return words
	}
	for line := range strings.Lines(body[:min(len(body), maxErrorMessage)]) {
		if data, ok := strings.CutPrefix(line, "data:"); ok {
			return e.readJSON(data)
		}
	}
	return ""
}

func (e *envelope) readJSON(text string) string {
	var doc outline.Doc
	root, _ := doc.Parse(text) // what is not JSON has no words
	return e.read(root)
}

func (e *envelope) read(v outline.Value) string {
	if e.depth == maxEnvelopes || v.Empty() {
		return ""
	}
	e.depth++
	defer func() { e.depth-- }()
	switch v.Kind() {
	case outline.Object:
		return e.readObject(v)
	case outline.Array:
		return e.readList(v)
	}
	return cmp.Or(e.readJSON(v.Name()), v.Name())
}

func (e *envelope) readList(list outline.Value) string {
	var complaints []string
	for element := range list.Elements() {
		if words := e.read(element); words != "" && len(complaints) < maxComplaints {
			complaints = append(complaints, words)
		}
	}
	return strings.Join(complaints, "; ")
}

func (e *envelope) readObject(v outline.Value) (words string) {
	// A validator's complaint, from pydantic or zod. Its other members repeat the request.
	if place := v.Get("loc").Or(v.Get("path")); place.Kind() == outline.Array {
		return "`" + dotted(place) + "`: " + v.Get("msg").Or(v.Get("message")).Name()
	}
	e.readLabels(v)
	add := func(more string) {
		if words == "" {
			words = more
		} else if !strings.Contains(words, more) {
			words += ": " + more
		}
	}
	for _, key := range messageKeys {
		add(e.read(v.Get(key)))
	}
	add(e.read(v.Get("response").Get("error")))
	add(e.read(v.Get("choices").First().Get("error")))
	add(e.read(v.Get("metadata").Get("raw"))) // OpenRouter
	return words
}

func (e *envelope) readLabels(v outline.Value) {
	kind, code := v.Get("type").Name(), v.Get("code").Or(v.Get("details").Get("error_code")).Name()
	if kind != "error" && !strings.HasPrefix(kind, "response.") {
		e.kind = cmp.Or(kind, e.kind)
	}
	e.code, e.param = cmp.Or(code, e.code), cmp.Or(v.Get("param").Name(), e.param)
	for _, label := range [...]string{kind, code, v.Get("status").Name(), v.Get("innererror").Get("code").Name()} {
		if label != "" && len(e.labels) < maxEnvelopes*maxComplaints {
			e.labels = append(e.labels, label)
		}
	}
	for _, name := range [...]string{"code", "status_code", "statusCode", "status", "http_code"} {
		if status, _ := strconv.Atoi(strings.Trim(string(v.Get(name).Raw()), `"`)); isErrorStatus(status) {
			e.status = status
		}
	}
}

func dotted(path outline.Value) string {
	var steps []string
	for step := range path.Elements() {
		steps = append(steps, cmp.Or(step.Name(), string(step.Raw())))
	}
	return strings.Join(steps, ".")
}
