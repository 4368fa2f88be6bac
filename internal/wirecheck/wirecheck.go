// Package wirecheck judges requests, replies and streams by the vendors' rules.
// It is the tests' second opinion, so it shares no code with translate or sse.
package wirecheck

import (
	"errors"
	"fmt"
)

// The formats, by name.
const (
	Chat      = "chat"
	Messages  = "messages"
	Responses = "responses"
)

// Formats lists every format.
var Formats = []string{Chat, Messages, Responses}

// rules is what the package knows of one format.
type rules struct {
	request func(body node, c *Conversation)
	reply   func(body node, f *Folded)
	failure func(body node)
	// stream returns the whole reply that the frames add up to, so that one
	// function folds both. It sets in f only what a whole reply cannot hold.
	stream func(frames []frame, f *Folded) (whole string)
}

var rulesOf = map[string]rules{
	Chat:      {chatRequest, chatReply, openAIFailure, chatStream},
	Messages:  {messagesRequest, messagesReply, messagesFailure, messagesStream},
	Responses: {responsesRequest, responsesReply, openAIFailure, responsesStream},
}

// violation carries the first broken rule up to the exported function.
type violation struct{ error }

func failf(format string, args ...any) {
	panic(violation{fmt.Errorf(format, args...)})
}

func judge(format string, check func(rules)) (err error) {
	r, known := rulesOf[format]
	if !known {
		return errors.New("unknown format " + format)
	}
	defer func() {
		switch p := recover().(type) {
		case nil:
		case violation:
			err = p.error
		default:
			panic(p)
		}
	}()
	check(r)
	return nil
}

// Request returns the error for which the format's vendor would refuse the body.
// The rules of particular models apply when the body names one.
func Request(format string, body []byte) error {
	_, err := Read(format, body)
	return err
}

// Read checks a request as [Request] does, and returns what it says.
func Read(format string, body []byte) (Conversation, error) {
	var c Conversation
	err := judge(format, func(r rules) { r.request(parse("", string(body)), &c) })
	return c, err
}

// Reply checks a whole reply or an error envelope, and folds it.
func Reply(format string, body []byte) (Folded, error) {
	var f Folded
	err := judge(format, func(r rules) {
		reply := parse("", string(body))
		if reply.has("error") && !reply.has("output") {
			r.failure(reply)
			f.fail(reply.get("error"))
			return
		}
		r.reply(reply, &f)
	})
	return f, err
}

// Stream checks an event stream and folds it. A stream that ends in its format's
// error event is valid and folds to [Failed]; one that merely stops is not valid.
func Stream(format string, body []byte) (Folded, error) {
	f, _, err := Assemble(format, body)
	return f, err
}

// Assemble is [Stream], and also returns the whole reply that a client builds
// from the stream. That is empty if the stream failed.
func Assemble(format string, body []byte) (Folded, []byte, error) {
	var f Folded
	var whole string
	err := judge(format, func(r rules) {
		whole = r.stream(split(string(body)), &f)
		if whole == "" {
			return
		}
		fragment := f.Calls
		f = Folded{}
		r.reply(parse("assembled reply", whole), &f)
		if len(fragment) > 0 {
			f.Calls[len(f.Calls)-1].Arguments = fragment[0].Arguments
		}
	})
	return f, []byte(whole), err
}
