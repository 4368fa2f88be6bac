package proxy

import (
	"cmp"
	"mime"
	"net/http"

	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
)

// serveForwarded serves an endpoint that is not translated. Nothing changes in
// the request but a published model's name.
func serveForwarded(r *request) *fault.Failure {
	if f := r.in.readBody(); f != nil {
		return f
	}
	_, parameters, _ := mime.ParseMediaType(r.in.contentType()) // a bad one is for the upstream to refuse
	form := form{body: r.in.body.Bytes(), boundary: parameters["boundary"]}
	names := form.models()
	to, noRoute := r.setup.routes.Forward(r.in.path, cmp.Or(names...))
	r.record.Model, r.record.AskedModel = to.Model, fault.Clip(cmp.Or(names...))
	// What the key may do comes first, so that a refused key learns nothing of the upstreams.
	if f := r.client.Caller.CheckForwarded(r.in.path, to.Model, names); f != nil {
		return f
	}
	if f := checkRate(r); f != nil {
		return f
	}
	if noRoute != nil {
		return noRoute
	}
	body, err := form.message(to.Rename)
	if err != nil {
		return fault.Refuse(http.StatusBadRequest, "the request's body is malformed")
	}
	return forward(r, to.Backend, r.in.path, r.in.contentType(), body)
}

// forward sends the client's request to b, and the reply back as it arrives. It takes over body.
func forward(r *request, b *backend.Backend, path, contentType string, body *buffer.Message) *fault.Failure {
	r.outcome.Backend = b
	f := r.link.Send(b, backend.Request{
		Method: r.in.method(), Path: path, ContentType: contentType, Body: body, Native: true, Verbatim: true,
	})
	if f != nil {
		return f
	}
	r.in.body.Release()
	return r.link.Pipe()
}
