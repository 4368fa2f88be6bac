package schema

import (
	"slices"

	"github.com/triglot-proxy/triglot/translate/internal/allowance"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// maxCached is how many bytes of schemas a Cache holds before it starts afresh.
const maxCached = 256 << 10

// Cache remembers rewrites, since an agent sends the same tools on every turn.
// The zero value is ready to use, by one goroutine at a time.
type Cache struct {
	bySource map[jsonbuf.Raw]cached
	size     int
}

type cached struct {
	form Form
	text jsonbuf.Raw
}

// Rewrite returns a schema in a form, or "" if it is to go as it is: it fits
// already, or is too vast to rewrite. The result borrows nothing.
func (c *Cache) Rewrite(form *Form, schema outline.Value, room *allowance.Allowance) jsonbuf.Raw {
	if form.Fits(schema) {
		return ""
	}
	if found, ok := c.bySource[schema.Raw()]; ok && found.form.equal(form) {
		room.Spend(len(found.text))
		return found.text
	}
	room.Expect(memoryPerWork * workFor(schema))
	entry := cached{form: *form}
	written, _ := entry.form.Append(nil, schema)
	room.Spend(len(written))
	entry.text = written.AsRaw()
	if size := len(schema.Raw()) + cap(written) + costOfSchema; size <= maxCached {
		if c.bySource == nil || c.size+size > maxCached {
			*c = Cache{bySource: map[jsonbuf.Raw]cached{}}
		}
		c.bySource[schema.Raw().Clone()] = entry
		c.size += size
	}
	return entry.text
}

func (f *Form) equal(other *Form) bool {
	return f.Level == other.Level && f.ObjectRoot == other.ObjectRoot && f.Explicit == other.Explicit &&
		f.Closed == other.Closed && f.PortablePatterns == other.PortablePatterns &&
		slices.Equal(f.Keep, other.Keep) && slices.Equal(f.Omit, other.Omit)
}
