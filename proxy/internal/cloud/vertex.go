package cloud

import (
	"strings"

	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/translate"
)

const claudeOnVertex = "/publishers/anthropic/models/"

// vertexPredict calls Claude through rawPredict, which has the model in its path and the version in its body.
type vertexPredict struct{ standardStatuses }

func (vertexPredict) Adapt(r *backend.Request) *fault.Failure {
	if r.Path != messagesPath && r.Path != countPath {
		return nil
	}
	b := readBody(r)
	model, failure := b.modelSegment()
	if failure != nil {
		return failure
	}
	switch {
	case r.Path == countPath:
		r.Path = claudeOnVertex + "count-tokens:rawPredict"
	case b.get("stream").Bool():
		r.Path, b = claudeOnVertex+model+":streamRawPredict", b.without("model")
	default:
		r.Path, b = claudeOnVertex+model+":rawPredict", b.without("model")
	}
	if flags := cutBetas(r); flags != "" {
		r.Header = r.Header.Add(betaHeader, flags)
	}
	b.withVersion(r, "vertex-2023-10-16").replace(r)
	return nil
}

// vertexChat calls the OpenAI-compatible endpoint, which wants a model's publisher in front of its name.
type vertexChat struct{ standardStatuses }

func (vertexChat) Adapt(r *backend.Request) *fault.Failure {
	if r.Path != translate.Chat.Path(translate.Generate) {
		return nil
	}
	b := readBody(r)
	if model := b.get("model").Str; strings.HasPrefix(model, "gemini") {
		b.with("model", quote("google/"+model)).replace(r)
	}
	return nil
}

type standardStatuses struct{}

func (standardStatuses) Status(_ *backend.Request, status int) int { return status }
