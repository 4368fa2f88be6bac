// Package mock is the benchmark's upstream. It plays replies that were rendered beforehand, one write a frame.
// It runs in a process of its own, so that a direct call to it crosses the scheduler as a call to a proxy does.
package mock

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/triglot-proxy/triglot/bench/internal/traffic"
)

// A Script says what the upstream expects and how it answers.
type Script struct {
	Format traffic.Format
	Reply  traffic.Reply

	// A request that lacks a landmark or is shorter than MinBody is refused: no proxy gains by dropping history.
	Landmarks []string
	MinBody   int

	Hold bool          // wait for a Release after the first delta, and for another after the last
	Pace time.Duration // between the deltas of a held stream
}

// Demands are what a translator's requests must meet, to show that a feature is at work. Others are refused.
type Demands struct {
	Without       string // a member that no object in the body may have
	Authorization string // how that header begins
}

// Counts is what the upstream has seen since its script was set.
type Counts struct {
	Connections int64
	Unmet       int64 // requests that did not meet the demands
	Exports     int64 // batches of traces, for which it is also the collector
}

// A play is a Script with its replies ready for the wire.
type play struct {
	Script
	whole, head, end []byte
	frames           [][]byte
	first, last      int // the deltas among frames

	demands                     atomic.Pointer[Demands]
	connections, unmet, exports atomic.Int64
}

func render(s Script) *play {
	stream := s.Reply.Stream(s.Format)
	p := &play{
		Script: s,
		whole:  response(http.StatusOK, s.Reply.Whole(s.Format)),
		head: []byte("HTTP/1.1 200 OK\r\nContent-Type: " + s.Format.StreamType() +
			"\r\nCache-Control: no-cache\r\nTransfer-Encoding: chunked\r\n\r\n"),
		end:   []byte("0\r\n\r\n"),
		first: len(stream.Head),
		last:  len(stream.Head) + len(stream.Deltas) - 1,
	}
	for _, frames := range [][]string{stream.Head, stream.Deltas, stream.Tail} {
		for _, frame := range frames {
			p.frames = append(p.frames, fmt.Appendf(nil, "%x\r\n%s\r\n", len(frame), frame))
		}
	}
	return p
}

func response(status int, body string) []byte {
	return fmt.Appendf(nil, "HTTP/1.1 %d %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
		status, http.StatusText(status), len(body), body)
}

func refusal(status int, message string) []byte {
	const envelope = `{"type":"error","error":{"type":"invalid_request_error","message":%q}}`
	return response(status, fmt.Sprintf(envelope, "mock upstream: "+message))
}

var (
	modelList = response(http.StatusOK, `{"object":"list","has_more":false,"data":[{"id":"`+traffic.Model+
		`","object":"model","type":"model","created":1790000000,`+
		`"created_at":"2026-09-21T14:13:20Z","owned_by":"bench"}]}`)
	tokenCount = response(http.StatusOK, `{"object":"response.input_tokens","input_tokens":48000}`)
	exported   = []byte("HTTP/1.1 200 OK\r\nContent-Type: application/x-protobuf\r\nContent-Length: 0\r\n\r\n")
)

type server struct {
	playing atomic.Pointer[play]
	gate    atomic.Pointer[chan struct{}] // closed and replaced by each release
}

func (s *server) release() {
	next := make(chan struct{})
	if gate := s.gate.Swap(&next); gate != nil {
		close(*gate)
	}
}

func (s *server) accept(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		s.playing.Load().connections.Add(1)
		go s.serve(conn)
	}
}

func (s *server) serve(conn net.Conn) {
	defer conn.Close()
	reader := bufio.NewReader(conn)
	var request fasthttp.Request
	for request.Read(reader) == nil {
		p := s.playing.Load()
		var err error
		if whole := p.answer(&request); whole != nil {
			_, err = conn.Write(whole)
		} else {
			err = s.stream(conn, p)
		}
		if err != nil || request.ConnectionClose() {
			return
		}
	}
}

// answer returns the whole response to a request, or nil if a stream is due.
func (p *play) answer(request *fasthttp.Request) []byte {
	path := string(request.URI().Path())
	counting := path == traffic.Messages.CountPath() || path == traffic.Responses.CountPath()
	switch {
	case path == "/v1/models":
		return modelList
	case path == "/v1/traces":
		p.exports.Add(1)
		return exported
	case path != p.Format.Path(false) && path != p.Format.Path(true) && !counting:
		return refusal(http.StatusNotFound, fmt.Sprintf("a %s upstream has no %s", p.Format, path))
	}
	body, err := request.BodyUncompressed()
	if err != nil {
		return refusal(http.StatusBadRequest, err.Error())
	}
	if len(body) < p.MinBody {
		return refusal(http.StatusBadRequest, "over half of the request is missing")
	}
	for _, landmark := range p.Landmarks {
		if !bytes.Contains(body, []byte(landmark)) {
			return refusal(http.StatusBadRequest, "the request has lost: "+landmark)
		}
	}
	if unmet := p.demands.Load().unmetBy(request, body); unmet != "" {
		p.unmet.Add(1)
		return refusal(http.StatusBadRequest, unmet)
	}
	switch {
	case counting:
		return tokenCount
	case path != p.Format.Path(false):
		return nil
	case bytes.Contains(body, []byte(`"stream":true`)), bytes.Contains(body, []byte(`"stream": true`)):
		return nil
	}
	return p.whole
}

func (d *Demands) unmetBy(request *fasthttp.Request, body []byte) string {
	switch {
	case d == nil:
	case d.Without != "" && bytes.Contains(body, []byte(`"`+d.Without+`":`)):
		return "Unsupported parameter: '" + d.Without + "'"
	case !bytes.HasPrefix(request.Header.Peek("Authorization"), []byte(d.Authorization)):
		return "the Authorization header does not begin with " + d.Authorization
	}
	return ""
}

func (s *server) stream(conn net.Conn, p *play) error {
	if _, err := conn.Write(p.head); err != nil {
		return err
	}
	var due time.Time
	for i, frame := range p.frames {
		if p.Pace > 0 && i > p.first && i <= p.last {
			time.Sleep(time.Until(due))
			due = due.Add(p.Pace)
		}
		gate := *s.gate.Load() // before the write, since the frame's arrival is what leads to the release
		if _, err := conn.Write(frame); err != nil {
			return err
		}
		if p.Hold && (i == p.first || i == p.last) {
			<-gate
			due = time.Now().Add(rand.N(p.Pace + 1)) // real streams are not in step
		}
	}
	_, err := conn.Write(p.end)
	return err
}
