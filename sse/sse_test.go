package sse_test

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/sse"
)

type event struct{ name, data string }

// split feeds the stream through one buffer that it overwrites, as a socket reader would.
func split(s *sse.Splitter, stream string, size int) (events []event) {
	buffer := make([]byte, size)
	for stream != "" {
		n := copy(buffer, stream)
		stream = stream[n:]
		for s.Feed(buffer[:n]); s.Next(); {
			events = append(events, event{string(s.Frame().Event), string(s.Frame().Data)})
		}
		clear(buffer)
	}
	return events
}

var lineEnd = regexp.MustCompile("\r\n|\n|\r")

// byTheStandard follows the HTML standard's steps, with no care for speed.
func byTheStandard(stream string) (events []event) {
	lines := lineEnd.Split(strings.TrimPrefix(stream, "\ufeff"), -1)
	var (
		name string
		data []string
	)
	for _, line := range lines[:len(lines)-1] {
		field, value, _ := strings.Cut(line, ":")
		value = strings.TrimPrefix(value, " ")
		switch {
		case line == "":
			if data != nil {
				events = append(events, event{name, strings.Join(data, "\n")})
			}
			name, data = "", nil
		case field == "event":
			name = value
		case field == "data":
			data = append(data, value)
		case field == "error" && value != "": // the one addition
			name, data = field, []string{value}
		}
	}
	return events
}

var framings = map[string]struct {
	stream string
	want   []event
}{
	"tidy":            {"event: a\ndata: é😀\n\ndata: 2\n\n", []event{{"a", "é😀"}, {"", "2"}}},
	"no space":        {"event:a\ndata:1\n\n", []event{{"a", "1"}}},
	"two spaces":      {"data:  1\n\n", []event{{"", " 1"}}},
	"CRLF":            {"event: a\r\ndata: 1\r\n\r\ndata: 2\r\n\r\n", []event{{"a", "1"}, {"", "2"}}},
	"CR":              {"data: 1\r\rdata: 2\r\r", []event{{"", "1"}, {"", "2"}}},
	"byte-order mark": {"\ufeffdata: 1\n\n", []event{{"", "1"}}},
	"several lines":   {"data: 1\ndata\ndata: 3\nevent: late\n\n", []event{{"late", "1\n\n3"}}},
	"other lines":     {": ping\n\nid: 1\nretry: 2\nevent: lost\n\ndatum: x\ndata: 1\n\n", []event{{"", "1"}}},
	"an error field":  {"data: 1\n\nerror: why\n\nerror\ndata: 2\n\n", []event{{"", "1"}, {"error", "why"}, {"", "2"}}},
	"left open":       {"data: 1\n\ndata: 2\n", []event{{"", "1"}}},
}

func TestFramingDoesNotDependOnChunks(t *testing.T) {
	for name, c := range framings {
		for size := 1; size <= len(c.stream); size++ {
			if got := split(new(sse.Splitter), c.stream, size); !slices.Equal(got, c.want) {
				t.Errorf("%s in chunks of %d: got %q, want %q", name, size, got, c.want)
			}
		}
	}
}

func TestLimitHoldsForEachFrame(t *testing.T) {
	small, large := "data: "+strings.Repeat("x", 90)+"\n\n", strings.Repeat("data: 1234567890\n", 10)
	for _, size := range []int{1, 7, 4096} {
		s := sse.Splitter{Limit: 100}
		if got := split(&s, small+small+large+"\n"+small, size); len(got) != 2 || !errors.Is(s.Err(), sse.ErrFrameTooLarge) {
			t.Errorf("chunks of %d: %d frames and error %v", size, len(got), s.Err())
		}
		s.Reset()
		if len(split(&s, small, size)) != 1 {
			t.Error("Reset did not clear the error")
		}
	}
}

func TestWholeFramesAreNotCopied(t *testing.T) {
	chunk := []byte("event: a\ndata: 1\n\n")
	var s sse.Splitter
	s.Feed(chunk)
	if !s.Next() || &s.Frame().Data[0] != &chunk[15] || &s.Frame().Event[0] != &chunk[7] {
		t.Fatal("the frame does not point into the chunk")
	}
}

func TestWrittenFramesReadBack(t *testing.T) {
	stream := sse.AppendFrame(sse.AppendComment(nil, "ping"), "a", []byte("1\n\n2"))
	if got := byTheStandard(string(stream)); !slices.Equal(got, []event{{"a", "1\n\n2"}}) {
		t.Fatalf("%q reads as %q", stream, got)
	}
}

func FuzzSplitter(f *testing.F) {
	for _, c := range framings {
		f.Add(c.stream, uint8(3))
	}
	f.Fuzz(func(t *testing.T, stream string, size uint8) {
		if got, want := split(new(sse.Splitter), stream, int(size)+1), byTheStandard(stream); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func ExampleSplitter() {
	var s sse.Splitter
	for _, chunk := range []string{"event: greeting\r\nda", "ta: hello\r\n\r\n: a comment\r\n\r\n"} {
		for s.Feed([]byte(chunk)); s.Next(); {
			fmt.Printf("%s: %s\n", s.Frame().Event, s.Frame().Data)
		}
	}
	// Output: greeting: hello
}
