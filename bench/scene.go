//go:build linux

package main

import (
	"bytes"
	"fmt"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"
	"github.com/valyala/fasthttp"

	"github.com/triglot-proxy/triglot/bench/internal/mock"
	"github.com/triglot-proxy/triglot/bench/internal/traffic"
)

// A scene is the traffic of one workload on one route, which every proxy is given.
type scene struct {
	session      *session
	workload     workload
	route        route
	conversation traffic.Conversation
	bodies       [][]byte // in the client's format; requests cycle through them
	script       mock.Script
}

func (s *session) newScene(w workload, r route) *scene {
	c := &scene{session: s, workload: w, route: r}
	c.script = mock.Script{Format: r.upstream, Reply: w.reply, Hold: w.held > 0, Pace: w.pace}
	if w.callInText {
		c.script.Reply = w.reply.InText()
	}
	if w.pace > 0 {
		c.script.Reply = bracketed(int(s.duration / w.pace))
	}
	if w.request == nil {
		c.bodies = s.saved[r.client]
		return c
	}
	c.conversation = w.request()
	body := c.conversation.Body(r.client)
	c.bodies = [][]byte{body}
	c.script.Landmarks, c.script.MinBody = c.conversation.Landmarks(), len(body)/2
	return c
}

// newCall prepares a request and the check of its reply. A forwarder is sent the client's bytes at the upstream's path
// and returns the upstream's bytes, so it reads exactly what a translator reads.
func (c *scene) newCall(body []byte, to endpoint) call {
	format, want := c.route.client, c.script.Reply.Content()
	switch {
	case to.forwards:
		format = c.route.upstream
	case c.conversation.Freeform:
		want.Arguments = gjson.Get(want.Arguments, "input").Str
	case c.workload.callInText:
		want = c.workload.reply.Content()
	}
	stream := gjson.GetBytes(body, "stream").Bool()
	path, check := format.Path(stream), func(reply string) error { return want.Check(format, stream, reply) }
	if c.conversation.Counting {
		path, check = c.route.client.CountPath(), traffic.CheckCount
	}

	var wire bytes.Buffer
	fmt.Fprintf(&wire, "POST %s HTTP/1.1\r\nHost: %s\r\nUser-Agent: triglot-bench\r\n", path, to.address)
	wire.WriteString("Accept: application/json\r\nContent-Type: application/json\r\n")
	if c.route.client == traffic.Messages {
		fmt.Fprintf(&wire, "X-Api-Key: %s\r\nAnthropic-Version: 2023-06-01\r\n", to.key)
	} else {
		fmt.Fprintf(&wire, "Authorization: Bearer %s\r\n", to.key)
	}
	if encoding := c.workload.encoding; encoding != "" {
		fmt.Fprintf(&wire, "Content-Encoding: %s\r\n", encoding)
		body = encoders[encoding](nil, body)
	}
	fmt.Fprintf(&wire, "Content-Length: %d\r\n\r\n%s", len(body), body)
	return call{wire: wire.Bytes(), check: check, stamps: findStamps(wire.Bytes())}
}

func findStamps(wire []byte) []int {
	var offsets []int
	for at := 0; ; at += len(traffic.Stamp) {
		next := bytes.Index(wire[at:], []byte(traffic.Stamp))
		if next < 0 {
			return offsets
		}
		at += next
		offsets = append(offsets, at)
	}
}

var encoders = map[string]func(dst, body []byte) []byte{"gzip": fasthttp.AppendGzipBytes, "zstd": zstd.EncodeTo}
