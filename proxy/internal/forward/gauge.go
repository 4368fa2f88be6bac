package forward

import (
	"bytes"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate"
)

const bytesPerToken = 4

// An Estimate is what a request may use. It stands in for the counts that a reply does not give.
type Estimate struct {
	Input  int
	Output int // at most, over all of its choices
}

// EstimateInput estimates the tokens of a body that may give them as text, or as arrays of numbers.
func EstimateInput(body []byte) int {
	return max(len(body)/bytesPerToken, bytes.Count(body, []byte(",")), 1)
}

const (
	// window is how far from either end of a whole reply its usage is looked for. Embeddings are too large to keep.
	window   = 8 << 10
	maxFrame = 1 << 20
)

// A gauge reads a reply's usage as its bytes go by. A nil one reads nothing.
type gauge struct {
	estimate Estimate
	reported translate.Usage
	output   int // in tokens, as estimated

	frames     sse.Splitter
	start, end []byte // of a whole reply
}

func newGauge(e *Estimate) *gauge {
	if e == nil {
		return nil
	}
	return &gauge{estimate: *e, frames: sse.Splitter{Limit: maxFrame}}
}

func (g *gauge) read(data []byte, stream bool) {
	switch {
	case g == nil:
	case stream:
		for g.frames.Feed(data); g.frames.Next(); {
			g.readFrame(gjson.Parse(buffer.View(g.frames.Frame().Data)))
		}
	default:
		g.output += len(data) / bytesPerToken
		g.start = append(g.start, data[:min(len(data), window-len(g.start))]...)
		data = data[max(0, len(data)-window):]
		kept := g.end[max(0, len(g.end)+len(data)-window):]
		g.end = append(append(g.end[:0], kept...), data...)
	}
}

func (g *gauge) readFrame(frame gjson.Result) {
	g.readUsage(frame.Get("usage"))
	text := frame.Get("choices.0.text").Str + frame.Get("completion").Str
	if text != "" {
		g.output += max(1, len(text)/bytesPerToken)
	}
}

// findUsage looks for the member in a part of a JSON text. Inside a string its quotes would be escaped.
func (g *gauge) findUsage(text string) {
	for found := true; found; {
		_, text, found = strings.Cut(text, `"usage"`)
		value, isKey := strings.CutPrefix(strings.TrimSpace(text), ":")
		if found && isKey {
			g.readUsage(gjson.Parse(value))
		}
	}
}

func (g *gauge) readUsage(usage gjson.Result) {
	if !usage.IsObject() {
		return
	}
	count := func(path string) int { return int(max(0, min(usage.Get(path).Float(), math.MaxInt32))) }
	u := translate.Usage{Input: count("prompt_tokens"), Output: count("completion_tokens")}
	if u.Input == 0 { // some servers of embeddings give only the total
		u.Input = max(0, count("total_tokens")-u.Output)
	}
	u.CacheRead = min(count("prompt_tokens_details.cached_tokens"), u.Input)
	if u.Input > 0 {
		g.reported = u
	}
}

func (g *gauge) usage() translate.Usage {
	if g == nil {
		return translate.Usage{}
	}
	g.findUsage(buffer.View(g.start))
	g.findUsage(buffer.View(g.end))
	if g.reported.Input > 0 {
		return g.reported
	}
	return translate.Usage{Input: g.estimate.Input, Output: min(g.output, g.estimate.Output), Estimated: true}
}
