package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/triglot-proxy/triglot/internal/recording"
	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// A replay is the part of a recording that `triglot translate` is to work on.
type replay struct {
	attempt uint // from 1; zero is the last
	reply   bool
}

// isRecording looks ahead only in JSON, since a stream in a pipe must not wait for more of itself.
func isRecording(in *bufio.Reader) bool {
	if first, _ := in.Peek(1); string(first) != "{" {
		return false
	}
	start, _ := in.Peek(in.Size())
	return recording.Is(start)
}

// replay translates a recording's request again, and then the upstream's reply if that is what is wanted.
func (c *conversion) replay(in io.Reader) error {
	document, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	saved, err := recording.Parse(document)
	if err != nil {
		return err
	}
	attempt, err := c.recorded.choose(saved)
	if err != nil {
		return err
	}
	r, client, err := recordedRequest(saved)
	if err != nil {
		return err
	}
	defer r.Release()
	target, err := c.replayTarget(attempt, r.Model())
	if err != nil {
		return err
	}
	if target.Format == client {
		target.Betas = saved.Client.Request.Headers["Anthropic-Beta"]
	}
	body, x, err := r.Translate(nil, &target)
	if err != nil {
		return err
	}
	defer x.Release()
	if !c.recorded.reply {
		return c.finish(x, body)
	}
	c.to = client
	return c.replayReply(x, &attempt.Reply, r.Stream())
}

// choose returns an empty exchange for a request that reached no upstream, unless more was asked for.
func (p replay) choose(saved *recording.Recording) (*recording.Exchange, error) {
	made := uint(len(saved.Attempts))
	switch {
	case p.attempt > made:
		return nil, usageError{fmt.Errorf("--attempt is %d, and the recording has %d", p.attempt, made)}
	case made == 0 && p.reply:
		return nil, errors.New("the request reached no upstream, so there is no reply to translate")
	case made == 0:
		return &recording.Exchange{}, nil
	}
	return &saved.Attempts[cmp.Or(p.attempt, made)-1], nil
}

func recordedRequest(saved *recording.Recording) (*translate.Request, translate.Format, error) {
	format, operation, translated := saved.Endpoint()
	switch {
	case !translated:
		return nil, 0, fmt.Errorf("the recording is of %q, which is not translated", saved.Client.Path)
	case saved.Client.Request.Truncated:
		return nil, 0, errors.New("the recording has only the start of the request")
	}
	r, err := translate.ParseRequest(format, saved.Client.Request.Body(), translate.ParseOptions{Operation: operation})
	if err != nil {
		return nil, 0, fmt.Errorf("cannot read the recorded request as %s: %w", format, err)
	}
	return r, format, nil
}

// replayTarget is the attempt's own, unless the flags describe another.
func (c *conversion) replayTarget(attempt *recording.Exchange, asked string) (translate.Target, error) {
	var t translate.Target
	if attempt.Target != nil {
		t = attempt.Target.ForTranslation()
	} else if !c.given("to") {
		return t, usageError{errors.New("the request was translated for no upstream, so name a format with --to")}
	}
	t.Strict = t.Strict || c.strict
	if !c.given("to") && !c.given("model") && !c.given("dialect") {
		return t, nil
	}
	if c.given("to") && c.to != t.Format {
		if c.recorded.reply {
			return t, usageError{errors.New("--reply reads the recorded format and writes the client's, so drop --to")}
		}
		t = translate.Target{Format: c.to, Strict: t.Strict}
	}
	if t.Profile != nil {
		c.dialect = cmp.Or(c.dialect, t.Profile.Dialect)
	}
	t.Model = cmp.Or(c.model, t.Model)
	t.Profile = new(profile.For(c.dialect, cmp.Or(t.Model, asked)))
	return t, nil
}

func (c *conversion) replayReply(x *translate.Exchange, reply *recording.Message, stream bool) error {
	body, contentType := reply.Body(), reply.Headers["Content-Type"]
	switch {
	case reply.Status == 0:
		return errors.New("the upstream did not reply to this attempt")
	case contentType == "application/vnd.amazon.eventstream":
		return errors.New("the reply is in Bedrock's binary framing, which only the proxy reads")
	case reply.Status >= http.StatusMultipleChoices:
		return c.finish(x, x.Fail(nil, x.ReadError(reply.Status, body)))
	}
	if reply.Truncated {
		fmt.Fprintln(c.notes, "the recording has only the start of the reply")
	}
	var result []byte
	if x.IsStream(body, contentType) {
		result = x.End(x.Feed(nil, body))
	} else {
		result = x.FeedWhole(nil, body)
	}
	if !stream {
		return c.finish(x, result)
	}
	if _, err := c.out.Write(result); err != nil {
		return err
	}
	return c.finish(x, nil)
}
