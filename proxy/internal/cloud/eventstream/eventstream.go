// Package eventstream is the framing of Bedrock's streams: binary messages, each
// of which holds one event of the model's own format in base64, or else an exception.
package eventstream

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strings"

	aws "github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/sse"
	"github.com/triglot-proxy/triglot/translate"
)

// ContentType labels such a stream.
const ContentType = "application/vnd.amazon.eventstream"

// A message is its length, its headers' length and their checksum, then headers, payload and a checksum of it all.
const (
	lengthSize   = 4
	checksumSize = 4
	preludeSize  = 2*lengthSize + checksumSize
)

// Framing implements translate.Framing.
type Framing struct{}

// IsStream also goes by the first byte, which is zero for any message under 16 MiB, and never for JSON.
func (Framing) IsStream(start []byte, contentType string) bool {
	if len(start) > 0 && (start[0] == 0 || start[0] == '{') {
		return start[0] == 0
	}
	return header.HasMediaType(contentType, ContentType)
}

func (Framing) NewSplitter(limit int) translate.Splitter { return &splitter{limit: limit} }

// A splitter gives AWS's decoder only whole messages, since that cannot be left in the middle of one.
type splitter struct {
	limit        int
	unread       bytes.Buffer
	decoder      aws.Decoder
	payload      []byte
	chunkHeaders []byte // of the last chunk that the decoder read
	frame        sse.Frame
	err          error
}

func (s *splitter) Feed(chunk []byte) { s.unread.Write(chunk) }

// End leaves a message that was cut unread. The reply then lacks its last event, which is an error.
func (s *splitter) End() {}

func (s *splitter) Frame() sse.Frame { return s.frame }

func (s *splitter) Err() error { return s.err }

func (s *splitter) Next() bool {
	for s.err == nil && s.unread.Len() >= lengthSize {
		length := int64(binary.BigEndian.Uint32(s.unread.Bytes()))
		if length > int64(s.limit) {
			s.err = sse.ErrFrameTooLarge
		}
		if s.err != nil || length > int64(s.unread.Len()) {
			return false
		}
		raw := s.unread.Bytes()[:length]
		if payload, ok := s.repeatedChunk(raw); ok {
			s.unread.Next(len(raw))
			return s.openChunk(payload)
		}
		var m aws.Message
		m, s.err = s.decoder.Decode(&s.unread, s.payload)
		if s.err == nil && s.open(m, raw) {
			return true
		}
	}
	return false
}

// repeatedChunk returns the payload of a sound message that has the last chunk's headers, as every delta has.
// The decoder would allocate some thirty times to read them again.
func (s *splitter) repeatedChunk(raw []byte) (payload []byte, ok bool) {
	start, end := preludeSize+len(s.chunkHeaders), len(raw)-checksumSize
	if len(s.chunkHeaders) == 0 || start > end || headersSize(raw) != len(s.chunkHeaders) {
		return nil, false
	}
	sound := checksumHolds(raw[:preludeSize]) && checksumHolds(raw)
	return raw[start:end], sound && bytes.Equal(raw[preludeSize:start], s.chunkHeaders)
}

func headersSize(raw []byte) int { return int(binary.BigEndian.Uint32(raw[lengthSize:])) }

func checksumHolds(b []byte) bool {
	end := len(b) - checksumSize
	return crc32.ChecksumIEEE(b[:end]) == binary.BigEndian.Uint32(b[end:])
}

// open makes the frame that a message holds, and reports whether there is one.
func (s *splitter) open(m aws.Message, raw []byte) bool {
	s.payload = m.Payload
	payload := buffer.View(m.Payload)
	switch text(m, ":message-type") {
	case "exception":
		words := cmp.Or(gjson.Get(payload, "message").Str, gjson.Get(payload, "Message").Str)
		s.frame = errorFrame(text(m, ":exception-type"), words)
		return true
	case "error":
		s.frame = errorFrame(text(m, ":error-code"), text(m, ":error-message"))
		return true
	}
	if text(m, ":event-type") != "chunk" {
		return false
	}
	s.chunkHeaders = append(s.chunkHeaders[:0], raw[preludeSize:][:headersSize(raw)]...)
	return s.openChunk(m.Payload)
}

func (s *splitter) openChunk(payload []byte) bool {
	encoded := gjson.Get(buffer.View(payload), "bytes").Str
	s.frame.Event = nil // the event has its name in its own "type"
	s.frame.Data, s.err = base64.StdEncoding.AppendDecode(s.frame.Data[:0], []byte(encoded))
	return s.err == nil
}

func text(m aws.Message, name string) string {
	value, _ := m.Headers.Get(name).(aws.StringValue)
	return string(value)
}

// errorTypes gives Bedrock's exceptions the types that Anthropic would have sent.
var errorTypes = map[string]string{
	"throttlingexception":         "rate_limit_error",
	"serviceunavailableexception": "overloaded_error",
	"validationexception":         "invalid_request_error",
	"modeltimeoutexception":       "timeout_error",
}

func errorFrame(exception, words string) sse.Frame {
	kind := cmp.Or(errorTypes[strings.ToLower(exception)], "api_error")
	message := gjson.AppendJSONString(nil, cmp.Or(words, exception))
	data := fmt.Appendf(nil, `{"type":"error","error":{"type":%q,"message":%s}}`, kind, message)
	return sse.Frame{Event: []byte("error"), Data: data}
}
