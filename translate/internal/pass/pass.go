// Package pass hands an upstream's own bytes to a client of the same format, so
// that unknown fields and events survive.
//
// The bytes are read as events all the same. While a filter holds events back,
// their frames wait here. If it then changes anything, those frames are thrown
// away, and the client's writer takes over from the last that was sent.
package pass

import (
	"bytes"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// Options say what is edited in a reply that is passed on.
type Options struct {
	Status      *event.Status
	Report      *loss.Report    // of what is mended in place
	ManyChoices bool            // the reply is not mended, since only its first choice is followed
	KeepsStop   bool            // the stop reason is not held to the reply's calls
	Model       jsonbuf.Escaped // to show in place of the upstream's, if not empty
	AskedUsage  bool            // the client did not ask for a chunk of usage, but we did
	Store       bool            // we keep the reply, and not the upstream
}

// Editor is one format's part in passing a reply on. It sees frames only as they are sent.
type Editor interface {
	// Start forgets the last reply.
	Start(Options)
	// Waits reports whether a frame is to be sent only with the one after it.
	Waits(name string, root outline.Value) bool
	Frame(dst jsonbuf.Buf, name string, root outline.Value) jsonbuf.Buf
	// End follows the last frame of a stream that finished well.
	End(dst jsonbuf.Buf, r *model.Reply) jsonbuf.Buf
	Whole(dst jsonbuf.Buf, root outline.Value) jsonbuf.Buf
	// HandOver readies the format's writer to go on from the frames that were
	// sent, which made that many pieces. It reports whether the last is still open.
	HandOver(dst jsonbuf.Buf, pieces int) (_ jsonbuf.Buf, open bool)
}

// Queue is the frames that wait. Each is a line with its name and then its JSON, up to a zero byte.
type Queue struct {
	frames jsonbuf.Buf
	doc    outline.Doc
}

// Add adds a copy of a frame, and returns how many bytes are waiting.
func (q *Queue) Add(name string, root outline.Value) int {
	q.frames = append(append(append(q.frames, name...), '\n').Raw(root.Raw()), 0)
	return len(q.frames)
}

// Flush sends every frame through e.
func (q *Queue) Flush(dst jsonbuf.Buf, e Editor) jsonbuf.Buf {
	if len(q.frames) == 0 {
		return dst
	}
	for rest := []byte(q.frames); len(rest) > 0; {
		var name, data []byte
		name, rest, _ = bytes.Cut(rest, []byte{'\n'})
		data, rest, _ = bytes.Cut(rest, []byte{0})
		root, _ := q.doc.Parse(jsonbuf.View(data)) // it has been parsed before
		dst = e.Frame(dst, jsonbuf.View(name), root)
	}
	q.Reset()
	return dst
}

// Reset throws the frames away.
func (q *Queue) Reset() {
	q.frames = q.frames.Emptied()
	q.doc.Reset()
}

// Edits are the changes to one frame or body.
type Edits struct {
	outline.Patch
	edited jsonbuf.Buf
	count  jsonbuf.Buf // reused, since some servers send usage with every delta
}

// Rename puts the published model, if there is one, in place of an object's own.
func (e *Edits) Rename(object outline.Value, published jsonbuf.Escaped) {
	if published == "" {
		return
	}
	if name := object.Get("model"); name.Kind() == outline.String && name.Text() != published {
		e.ReplaceText(name, published)
	}
}

// Supply gives an object a member that clients fail without, if it is missing or null.
func (e *Edits) Supply(o *Options, object outline.Value, name string, value jsonbuf.Raw) {
	switch {
	case object.Kind() != outline.Object || object.Get(name).Given():
		return
	case object.Empty():
		e.Replace(object, jsonbuf.Buf(`{"`).Escape(name).Add(`":`).Raw(value).Add("}").AsRaw())
	default:
		e.Set(object, name, value)
	}
	o.Report.Changed.Add(loss.Label("reply", name))
}

// Counts makes integers of the token counts in a usage that are strings or fractions, which typed clients fail on.
func (e *Edits) Counts(o *Options, usage outline.Value) {
	for name, v := range usage.Members() {
		switch {
		case strings.HasSuffix(name, "_tokens_details"):
			e.Counts(o, v)
		case !strings.HasSuffix(name, "_tokens"):
		case v.Kind() == outline.String, v.Kind() == outline.Number && strings.ContainsAny(string(v.Raw()), ".eE"):
			e.count = e.count[:0].Int(v.Count())
			e.Replace(v, e.count.AsRaw())
			o.Report.Changed.Add("reply.usage")
		}
	}
}

// StopWords are a format's stop reasons for a reply that has ended without calls, and with some.
type StopWords struct{ End, Calls jsonbuf.Escaped }

// MatchStop makes a stop reason agree with whether the reply has calls. Agents
// go by it, and would leave a call undone or ask again for ever.
func (e *Edits) MatchStop(o *Options, reason outline.Value, called bool, words StopWords) {
	wrong, right := words.Calls, words.End
	if called {
		wrong, right = right, wrong
	}
	if reason.Text() == wrong && !o.KeepsStop && !o.ManyChoices {
		e.ReplaceText(reason, right)
		o.Report.Changed.Add("reply.stop_reason")
	}
}

// Result returns root as edited, and forgets the edits. It is valid until the next call.
func (e *Edits) Result(root outline.Value) jsonbuf.Raw {
	if e.Empty() {
		return root.Raw()
	}
	e.edited = e.Apply(e.edited[:0], root)
	return e.edited.AsRaw()
}

// Reset lets go of the last Result.
func (e *Edits) Reset() { e.edited = e.edited.Emptied() }
