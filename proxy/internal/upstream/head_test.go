package upstream

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"
)

func FuzzHeadsThatNetHTTPAcceptsAreAccepted(f *testing.F) {
	for _, head := range []string{
		"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nContent-Length: 5\r\n\r\n",
		"HTTP/1.1 429\nContent-Type: a/b\nRetry-After: 3\nContent-Length: 5\ncontent-length: 5\n\n",
		"HTTP/1.0 200 OK\r\nContent-Type: a/b\n folded\r\n\n",
		"HTTP/1.1 200 OK\r\nTrailer: Authorization\r\nTransfer-Encoding: Chunked\r\nContent-Length: 1\r\n\r\n",
		"HTTP/1.1 999 Denied\r\nOdd Name: 1\r\n\r\n",
	} {
		f.Add(head)
	}
	f.Fuzz(func(t *testing.T, head string) {
		want, err := http.ReadResponse(bufio.NewReader(strings.NewReader(head)), nil)
		if err != nil || want.StatusCode < http.StatusOK || len(head) > maxHead {
			t.Skip()
		}
		h := heads.Get().(*Head)
		defer h.Release()
		if err := h.receive(&Conn{received: []byte(head), err: io.EOF}); err != nil {
			t.Fatal(err)
		}
		if h.StatusCode() != want.StatusCode && want.StatusCode < 600 {
			t.Errorf("status %d, want %d", h.StatusCode(), want.StatusCode)
		}
		if want.ContentLength > 0 && int64(h.ContentLength()) != want.ContentLength {
			t.Errorf("length %d, want %d", h.ContentLength(), want.ContentLength)
		}
		if delay := want.Header.Values("Retry-After"); len(delay) == 1 && delay[0] == "3" && string(h.Peek("Retry-After")) != "3" {
			t.Errorf("Retry-After is %q", h.Peek("Retry-After"))
		}
	})
}
