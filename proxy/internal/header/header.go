// Package header holds HTTP headers in forms that cost no allocation. Names are
// spelt as fasthttp and net/http normalise them.
package header

import (
	"bytes"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
)

// Content types.
const (
	JSON   = "application/json"
	Stream = "text/event-stream"
	Text   = "text/plain; charset=utf-8"
)

// UpstreamID is the header in which a client gets the upstream's own id for a request.
const UpstreamID = "X-Upstream-Request-Id"

// A Field is one header.
type Field struct{ Name, Value string }

// Fields are the headers that a client sent, in order.
type Fields []Field

// Get returns the last value under a name, and whether there is one.
func (f Fields) Get(name string) (string, bool) {
	for i := len(f) - 1; i >= 0; i-- {
		if f[i].Name == name {
			return f[i].Value, true
		}
	}
	return "", false
}

// Value returns the last value under a name, or "".
func (f Fields) Value(name string) string {
	value, _ := f.Get(name)
	return value
}

// Lines are headers as they go on the wire.
type Lines []byte

// Add appends a header. The value must be fit for one.
//
// A request adds some twenty, and a copy of this code for each would crowd the processor's cache.
//
//go:noinline
func (l Lines) Add(name, value string) Lines {
	return append(append(append(append(l, name...), ": "...), value...), "\r\n"...)
}

// AddInt appends a header whose value is a number.
func (l Lines) AddInt(name string, n int) Lines {
	return append(strconv.AppendInt(append(append(l, name...), ": "...), int64(n), 10), "\r\n"...)
}

// All yields each name and value. They borrow l.
func (l Lines) All() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for line := range bytes.Lines(l) {
			name, value, _ := strings.Cut(buffer.View(line), ":")
			if !yield(name, strings.TrimSpace(value)) {
				return
			}
		}
	}
}

// Last returns the value of the last header, if it has this name. It borrows l.
func (l Lines) Last(name string) string {
	lines := strings.TrimSuffix(buffer.View(l), "\r\n")
	present, value, _ := strings.Cut(lines[strings.LastIndexByte(lines, '\n')+1:], ": ")
	if present != name {
		return ""
	}
	return value
}

// Has reports whether there is a header of this name.
func (l Lines) Has(name string) bool {
	for present := range l.All() {
		if strings.EqualFold(present, name) {
			return true
		}
	}
	return false
}

// Cut takes the first header of a name out of l, in place, and returns its value, or "".
func (l Lines) Cut(name string) (rest Lines, value string) {
	at := 0
	for line := range bytes.Lines(l) {
		if present, text, _ := strings.Cut(buffer.View(line), ":"); strings.EqualFold(present, name) {
			value = strings.Clone(strings.TrimSpace(text))
			return slices.Delete(l, at, at+len(line)), value
		}
		at += len(line)
	}
	return l, ""
}

// HasPrefix reports whether a name starts with any of the prefixes.
func HasPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// HasMediaType reports whether a Content-Type is the given one, in any case and with any parameters.
func HasMediaType(contentType, want string) bool {
	mediaType, _, _ := strings.Cut(contentType, ";")
	return strings.EqualFold(strings.TrimSpace(mediaType), want)
}

// ParseRetryAfter reads seconds or a date. It returns zero for anything else.
func ParseRetryAfter(value string) time.Duration {
	if when, err := http.ParseTime(value); err == nil {
		return max(time.Until(when), 0)
	}
	return ParseDelay(value, time.Second)
}

// ParseDelay returns zero for anything but a sane number.
func ParseDelay(value string, unit time.Duration) time.Duration {
	if n, err := strconv.ParseFloat(value, 64); err == nil && 0 < n && n < 1e9 {
		return time.Duration(n * float64(unit))
	}
	return 0
}

// Seconds rounds a delay up for Retry-After. It is at least 1.
func Seconds(d time.Duration) int { return max(1, int((d+time.Second-1)/time.Second)) }
