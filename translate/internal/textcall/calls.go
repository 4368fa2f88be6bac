package textcall

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// calls collects the calls of one match, which stand or fall together.
type calls struct {
	json jsonbuf.Buf // the arguments of each, end to end
	done []call
	doc  outline.Doc
	draft
}

type call struct {
	name jsonbuf.Escaped
	end  int // in json
}

// draft is the call that is being read.
type draft struct {
	name       jsonbuf.Escaped
	start      int          // of its arguments in json
	announced  bool         // its object has a member for the arguments
	parameters int          // how many have come one by one
	kinds      outline.Kind // that the last of those may have
}

func (c *calls) reset() { c.json, c.done, c.draft = c.json[:0], c.done[:0], draft{} }

func (c *calls) release() {
	c.json, c.done = c.json.Emptied(), jsonbuf.Recycled(c.done[:cap(c.done)])
	c.doc.Reset()
}

// addKey begins the next parameter.
func (c *calls) addKey(key string) {
	if c.parameters == 0 {
		c.json = c.json.Add("{")
	}
	c.json = c.json.Comma().Add(`"`).Escape(key).Add(`":`)
	c.parameters++
}

// finish ends the draft, and returns its arguments if it is a call.
func (c *calls) finish() (arguments outline.Value, ok bool) {
	switch {
	case c.parameters > 0:
		c.json = c.json.Add("}")
	case len(c.json) == c.start:
		c.json = c.json.Add("{}")
	}
	arguments = c.parse(c.start)
	if c.name == "" || arguments.Kind() != outline.Object {
		return outline.Value{}, false
	}
	c.done = append(c.done, call{c.name, len(c.json)})
	c.draft = draft{start: len(c.json)}
	return arguments, true
}

// parse outlines json from an offset on. The value is missing if that is not valid.
func (c *calls) parse(from int) outline.Value {
	value, _ := c.doc.Parse(jsonbuf.View(c.json[from:]))
	return value
}

func (c *calls) all(yield func(name jsonbuf.Escaped, arguments jsonbuf.Raw) bool) {
	start := 0
	for _, call := range c.done {
		if !yield(call.name, c.json[start:call.end].AsRaw()) {
			return
		}
		start = call.end
	}
}
