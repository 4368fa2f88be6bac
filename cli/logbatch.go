package cli

import (
	"slices"
	"sync"

	"go.uber.org/zap/zapcore"
)

// entriesPerBatch is enough to make the encoder's own cost small, and holds up no request for long.
const entriesPerBatch = 32

// A batchCore encodes entries several at a time. Between two requests the encoder's code leaves the
// processor's cache, and fetching it again costs more than running it.
type batchCore struct {
	zapcore.Core

	mu      sync.Mutex
	entries []batchedEntry
	fields  []zapcore.Field // of all the entries
}

type batchedEntry struct {
	zapcore.Entry
	fieldCount int
}

func (c *batchCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(entry.Level) {
		return checked.AddCore(entry, c)
	}
	return checked
}

// Write keeps the fields, so their values must not change.
func (c *batchCore) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries, c.fields = append(c.entries, batchedEntry{entry, len(fields)}), append(c.fields, fields...)
	if len(c.entries) == entriesPerBatch {
		c.encode()
	}
	return nil
}

func (c *batchCore) Sync() error {
	c.flush()
	return c.Core.Sync()
}

func (c *batchCore) flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.encode()
}

func (c *batchCore) encode() {
	fields := c.fields
	for _, e := range c.entries {
		_ = c.Core.Write(e.Entry, fields[:e.fieldCount]) // a logQueue takes every line
		fields = fields[e.fieldCount:]
	}
	c.entries, c.fields = c.entries[:0], slices.Delete(c.fields, 0, len(c.fields))
}
