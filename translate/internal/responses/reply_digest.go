package responses

import (
	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// digest sums up the messages and calls among some items, in any order.
type digest struct {
	count   int
	callIDs uint64 // the sum of their hashes
}

func (d *digest) add(item outline.Value) {
	if class := classOf(item); (class == messageItem || class == callItem) && hasOutput(item) {
		d.count++
		d.callIDs += xxh3.HashString(string(item.Get("call_id").Text()))
	}
}

// contradicts reports whether a response's output lacks some of the items, or has given a call another id.
func (d *digest) contradicts(output outline.Value) bool {
	var final digest
	for item := range output.Elements() {
		final.add(item)
	}
	return final.count <= d.count && final != *d
}
