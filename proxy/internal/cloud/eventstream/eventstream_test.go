package eventstream

import (
	"bytes"
	"encoding/base64"
	"slices"
	"testing"

	aws "github.com/aws/smithy-go/eventstream"

	"github.com/triglot-proxy/triglot/internal/alloctest"
)

const delta = `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"???>>>\n"}}`

func message(t testing.TB, eventType, event string) []byte {
	m := aws.Message{Payload: []byte(`{"bytes":"` + base64.StdEncoding.EncodeToString([]byte(event)) + `"}`)}
	m.Headers.Set(":event-type", aws.StringValue(eventType))
	m.Headers.Set(":content-type", aws.StringValue("application/json"))
	m.Headers.Set(":message-type", aws.StringValue("event"))
	var out bytes.Buffer
	if err := aws.NewEncoder().Encode(&out, m); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func split(stream []byte, size int) (frames []string, failed bool) {
	s := Framing{}.NewSplitter(1 << 16)
	for chunk := range slices.Chunk(stream, size) {
		for s.Feed(chunk); s.Next(); {
			frames = append(frames, string(s.Frame().Data))
		}
	}
	return frames, s.Err() != nil
}

func TestChunksOfAnySizeGiveTheSameFrames(t *testing.T) {
	stream := slices.Concat(message(t, "chunk", delta), message(t, "other", "{}"), message(t, "chunk", `{"a":1}`))
	for size := 1; size <= len(stream); size++ {
		if frames, failed := split(stream, size); failed || !slices.Equal(frames, []string{delta, `{"a":1}`}) {
			t.Fatalf("in chunks of %d: %q, failed: %t", size, frames, failed)
		}
	}
}

func TestADeltaAllocatesNothing(t *testing.T) {
	alloctest.SkipUnderRace(t)
	s, chunk := Framing{}.NewSplitter(1<<16), message(t, "chunk", delta)
	allocations := testing.AllocsPerRun(100, func() {
		s.Feed(chunk)
		if !s.Next() || string(s.Frame().Data) != delta {
			t.Fatal(s.Frame(), s.Err())
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestDamageToALaterChunkGivesNoFrame(t *testing.T) {
	chunk := message(t, "chunk", delta)
	for i := range chunk {
		damaged := slices.Clone(chunk)
		damaged[i] ^= 1
		if frames, _ := split(slices.Concat(chunk, damaged), 1<<10); len(frames) != 1 {
			t.Errorf("with byte %d changed: %q", i, frames)
		}
	}
}

func FuzzSplitting(f *testing.F) {
	f.Add(slices.Concat(message(f, "chunk", delta), make([]byte, 20)))
	f.Fuzz(func(t *testing.T, stream []byte) {
		whole, _ := split(stream, len(stream)+1)
		if single, _ := split(stream, 1); !slices.Equal(whole, single) {
			t.Errorf("whole: %q; byte by byte: %q", whole, single)
		}
	})
}

func BenchmarkDelta(b *testing.B) {
	s, chunk := Framing{}.NewSplitter(1<<16), message(b, "chunk", delta)
	b.ReportAllocs()
	for b.Loop() {
		s.Feed(chunk)
		if !s.Next() {
			b.Fatal(s.Err())
		}
	}
}
