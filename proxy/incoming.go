package proxy

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/triglot-proxy/triglot/proxy/internal/auth"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/downstream"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/intake"
	"github.com/triglot-proxy/triglot/proxy/internal/protocol"
	"github.com/triglot-proxy/triglot/proxy/internal/recorder"
	"github.com/triglot-proxy/triglot/translate"
)

const maxRequestID = 512

// An incoming is what a client sent. Its strings borrow from http, all but id.
type incoming struct {
	*downstream.Conn
	http *fasthttp.RequestCtx

	id string
	location
	resource string // the id in the path
	endpoint *endpoint
	format   translate.Format
	headers  header.Fields
	known    knownHeaders
	body     intake.Body
	capture  *recorder.Capture // nil unless the request is recorded
}

// readHead reads all but the body.
func (in *incoming) readHead(ctx *fasthttp.RequestCtx) {
	in.http, in.Conn = ctx, ctx.Conn().(*downstream.Conn)
	in.headers = slices.Grow(in.headers, 8)
	for name, value := range ctx.Request.Header.All() {
		in.headers = append(in.headers, header.Field{Name: buffer.View(name), Value: buffer.View(value)})
		in.known.note(name, value)
	}
	in.id = requestID(in.known.requestID)
	in.location = locate(buffer.View(ctx.Path()))
	in.endpoint, in.resource = findEndpoint(in.path)
	in.format = in.endpoint.format
	if !in.endpoint.translated {
		in.format = protocol.Guess(in.path, in.headers)
	}
}

func (in *incoming) readBody() *fault.Failure {
	f := in.body.Read(in.http.RequestBodyStream(), in.http.Request.Header.ContentLength(), in.known.encoding)
	if f == nil {
		in.capture.Asked(in.body.Bytes())
	}
	return f
}

// unread returns how long a body is that has not been read to its end: 0 if there is none, and -1 if it is chunked.
func (in *incoming) unread() int {
	length := in.http.Request.Header.ContentLength()
	if in.body.Progress() == intake.Complete || length < -1 {
		return 0
	}
	return length
}

// Watch watches for a hang-up, unless it would take a byte of the body for one of the next request.
func (in *incoming) Watch() {
	if in.unread() == 0 {
		in.Conn.Watch()
	}
}

func (in *incoming) method() string { return buffer.View(in.http.Method()) }

func (in *incoming) contentType() string { return buffer.View(in.http.Request.Header.ContentType()) }

// query returns the query that an upstream may be sent.
func (in *incoming) query() string {
	if !in.azure {
		return buffer.View(in.http.URI().QueryString())
	}
	in.http.QueryArgs().Del("api-version")
	return buffer.View(in.http.QueryArgs().QueryString())
}

// parameter returns a copy of a query parameter, or "".
func (in *incoming) parameter(name string) string { return string(in.http.QueryArgs().Peek(name)) }

// emptied returns an incoming that has nothing of this one but the room for its headers, if that is of a usual size.
func (in *incoming) emptied() incoming {
	const usual = 64
	if cap(in.headers) > usual {
		return incoming{}
	}
	clear(in.headers)
	return incoming{headers: in.headers[:0]}
}

// knownHeaders are the ones that every request is checked for, found in one pass. They are borrowed.
type knownHeaders struct {
	requestID, origin, upgrade, encoding  string
	traceparent, tracestate, forwardedFor string
	authorization, xAPIKey, apiKey        []byte // the first of each
}

func (k *knownHeaders) note(name, value []byte) {
	first := func(kept *[]byte) {
		if *kept == nil {
			*kept = value
		}
	}
	switch string(name) {
	case "X-Request-Id":
		k.requestID = buffer.View(value)
	case "Origin":
		k.origin = buffer.View(value)
	case "Upgrade":
		k.upgrade = buffer.View(value)
	case "Content-Encoding":
		k.encoding = buffer.View(value)
	case "Traceparent":
		k.traceparent = buffer.View(value)
	case "Tracestate":
		k.tracestate = buffer.View(value)
	case "X-Forwarded-For":
		k.forwardedFor = buffer.View(value)
	case "Authorization":
		first(&k.authorization)
	case "X-Api-Key":
		first(&k.xAPIKey)
	case "Api-Key":
		first(&k.apiKey)
	}
}

// authenticate needs only the headers, so that it can come before the body is read.
func (k *knownHeaders) authenticate(keys *auth.Keyring) (auth.Caller, *fault.Failure) {
	return keys.Authenticate(bearerToken(k.authorization), k.xAPIKey, k.apiKey)
}

func bearerToken(authorization []byte) []byte {
	scheme, token, _ := bytes.Cut(authorization, []byte(" "))
	if !strings.EqualFold(buffer.View(scheme), "bearer") {
		return nil
	}
	return bytes.TrimSpace(token)
}

func requestID(sent string) string {
	if sent != "" && len(sent) <= maxRequestID {
		return strings.Clone(sent)
	}
	var random [8]byte
	var id [12]byte
	binary.LittleEndian.PutUint64(random[:], rand.Uint64())
	hex.Encode(id[:], random[:6])
	return string(id[:])
}
