package upstream

import (
	"bytes"
	"io"
	"net/http/httputil"
	"slices"
	"strings"
	"testing"
)

// unchunk feeds the decoder wire in pieces of the given size.
func unchunk(wire string, piece int) (body string, used int, ended bool, err error) {
	f := newFraming(-1)
	for p := range slices.Chunk([]byte(wire), piece) {
		size, n, err := f.decode(p)
		body, used = body+string(p[:size]), used+n
		if err != nil || f.ended {
			return body, used, f.ended, err
		}
	}
	return body, used, false, nil
}

func TestChunksSplitAnywhere(t *testing.T) {
	const wire = "5\r\nhello\r\nA;name=value\r\n\r\n23456789\r\n001 \n!\n0\r\nTrailer: x\r\n\r\n"
	for piece := 1; piece <= len(wire)+4; piece++ {
		body, used, ended, err := unchunk(wire+"next", piece)
		if body != "hello\r\n23456789!" || used != len(wire) || !ended || err != nil {
			t.Fatalf("pieces of %d: body %q, used %d, ended %v, error %v", piece, body, used, ended, err)
		}
	}
}

func TestChunkIsPassedOnBeforeItsLineEnd(t *testing.T) {
	if body, _, _, _ := unchunk("5\r\nhello", 100); body != "hello" {
		t.Errorf("got %q", body)
	}
}

func TestBrokenChunks(t *testing.T) {
	for _, wire := range []string{"\r\n", "x\r\n", "-1\r\n", ";\r\n", "1\r\nab", "ffffffffffffffffff\r\n", "1;" + strings.Repeat("x", maxLine), strings.Repeat("0", maxLine+1)} {
		if _, _, _, err := unchunk(wire, 7); err == nil {
			t.Errorf("%.20q was accepted", wire)
		}
	}
}

func FuzzChunksAgreeWithNetHTTP(f *testing.F) {
	f.Add("3\r\nabc\r\n1;x\r\nd\r\n0\r\n\r\n", 2)
	f.Fuzz(func(t *testing.T, wire string, piece int) {
		got, _, ended, _ := unchunk(wire, max(piece, 1))
		want, err := io.ReadAll(httputil.NewChunkedReader(strings.NewReader(wire)))
		if err == nil && ended && !bytes.Equal([]byte(got), want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
