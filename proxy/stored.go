package proxy

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/history"
	"github.com/triglot-proxy/triglot/proxy/internal/query"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

// A storedAction answers from our store about the response with an id. It fails
// with a *translate.Error for the client, or with an error of the store.
type storedAction func(in *incoming, state store.State, scope store.Scope) (body []byte, err error)

// serve turns to the upstream that holds the response, if we do not.
func (action storedAction) serve(r *request) *fault.Failure {
	body, err := action(&r.in, r.server.state, r.client.Caller.Scope)
	_, refused := errors.AsType[*translate.Error](err)
	switch {
	case refused:
		return fault.Refusal(err)
	case errors.Is(err, store.ErrNotFound):
		return forwardToHolder(r)
	case err != nil:
		return history.Unloadable(err)
	}
	if f := r.in.body.Reserve(2 * len(body)); f != nil { // a client can be slow to take it
		return f
	}
	r.reply.respond(http.StatusOK, header.JSON, body)
	return nil
}

func retrieveOrDelete(in *incoming, state store.State, scope store.Scope) ([]byte, error) {
	if in.http.IsDelete() {
		if err := state.Delete(scope, in.resource); err != nil {
			return nil, err
		}
		return sjson.SetBytes([]byte(`{"id":"","object":"response","deleted":true}`), "id", in.resource)
	}
	turn, err := state.Get(scope, in.resource)
	if err != nil {
		return nil, err
	}
	if in.http.QueryArgs().GetBool("stream") {
		return nil, query.Invalid("stream", "only a background response can be retrieved as a stream")
	}
	return turn.AppendResponse(nil), nil
}

func listInputItems(in *incoming, state store.State, scope store.Scope) ([]byte, error) {
	chain, err := state.Chain(nil, scope, in.resource)
	if err != nil {
		return nil, err
	}
	limit, err := query.Count("limit", in.parameter("limit"), 20, 100)
	if err != nil {
		return nil, err
	}
	order := strings.ToLower(in.parameter("order"))
	if order != "" && order != "asc" && order != "desc" {
		return nil, query.Invalid("order", "order must be asc or desc")
	}
	return translate.AppendInputItems(nil, chain, in.parameter("after"), limit, order == "asc"), nil
}

func cancelStored(in *incoming, state store.State, scope store.Scope) ([]byte, error) {
	if _, err := state.Get(scope, in.resource); err != nil {
		return nil, err
	}
	return nil, &translate.Error{Status: http.StatusBadRequest, Message: "only a background response can be cancelled"}
}

// pipe sends b the client's request, which has no body, and the reply back as it arrives.
func pipe(r *request, b *backend.Backend, path string) *fault.Failure {
	r.outcome.Backend = b
	sent := backend.Request{Method: r.in.method(), Path: path, Body: buffer.NewMessage(0), Native: true, Verbatim: true}
	if f := r.link.Send(b, sent); f != nil {
		return f
	}
	return r.link.Pipe()
}

func forwardToHolder(r *request) *fault.Failure {
	id := r.in.resource
	routes := r.setup.routes
	storing := slices.DeleteFunc(slices.Clone(routes.Backends), func(b *backend.Backend) bool {
		return !routes.StoresResponses(b)
	})
	holders, f := r.owner().MayAsk(storing, id)
	if f != nil {
		return f
	}
	path := "/responses/" + url.PathEscape(id) + strings.TrimPrefix(r.in.path, "/responses/"+id)
	for i, b := range holders {
		f := pipe(r, b, path)
		hasPeer := b.Pool != nil && i+1 < len(holders) && holders[i+1].Pool == b.Pool
		if !hasPeer || !route.NotFound(f) {
			return f
		}
	}
	return fault.Refuse(http.StatusNotFound, "Response with id '%s' not found.", fault.Clip(id))
}
