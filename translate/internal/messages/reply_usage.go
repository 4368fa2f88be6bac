package messages

import (
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// inputUsage is a reply's input so far. The cache counts are outside
// input_tokens, and any of them may be left out of an update.
type inputUsage struct{ uncached, cacheRead, cacheWrite, cacheWrite1h int }

// read takes an update, and returns the usage that it makes.
func (in *inputUsage) read(v outline.Value) (u model.Usage) {
	for name, count := range v.Members() {
		switch n := count.Count(); {
		case !count.Given():
		case name == "input_tokens" && (n > 0 || v.Get("cache_read_input_tokens").Count() > 0):
			in.uncached = n
		case name == "cache_read_input_tokens" && n > 0:
			in.cacheRead = n
		case name == "cache_creation_input_tokens" && n > 0:
			in.cacheWrite = n
		case name == "cache_creation":
			in.cacheWrite1h = max(in.cacheWrite1h, count.Get("ephemeral_1h_input_tokens").Count())
		case name == "output_tokens":
			u.Output = n
		case name == "output_tokens_details":
			u.Reasoning = count.Get("thinking_tokens").Count()
		}
	}
	u.Input, u.CacheRead, u.CacheWrite = max(0, in.uncached)+in.cacheRead+in.cacheWrite, in.cacheRead, in.cacheWrite
	u.CacheWrite1h = in.cacheWrite1h
	for step := range v.Get("iterations").Elements() {
		if step.Get("type").Text() == "compaction" { // billed, but left out of the counts above
			u = u.Plus(new(inputUsage).read(step))
		}
	}
	return u
}
