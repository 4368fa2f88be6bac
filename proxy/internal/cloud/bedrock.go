package cloud

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
)

const bedrockCountAction = "/count-tokens"

// bedrockInvoke calls Claude through InvokeModel, which has the model and the
// choice of a stream in its path, and the version and the beta flags in its body.
type bedrockInvoke struct{}

func (bedrockInvoke) Adapt(r *backend.Request) *fault.Failure {
	if r.Path != messagesPath && r.Path != countPath {
		return nil
	}
	b := readBody(r)
	model, failure := b.modelSegment()
	if failure != nil {
		return failure
	}
	stream := b.get("stream").Bool()
	b = withBetas(b.without("model").without("stream").withVersion(r, "bedrock-2023-05-31"), r)
	switch {
	case r.Path == countPath:
		r.Path = "/model/" + foundationModel(model) + bedrockCountAction
		wrapForCount(b, r)
	case stream:
		r.Path = "/model/" + model + "/invoke-with-response-stream"
		b.replace(r)
	default:
		r.Path = "/model/" + model + "/invoke"
		b.replace(r)
	}
	return nil
}

// Status tells apart the 4xx that are no fault of the request's.
func (bedrockInvoke) Status(sent *backend.Request, status int) int {
	refused := status == http.StatusBadRequest || status == http.StatusForbidden
	switch {
	case refused && strings.HasSuffix(sent.Path, bedrockCountAction):
		// Only some models can be counted (pydantic/pydantic-ai#4001), and a role needs a permission for it.
		return http.StatusNotImplemented
	case status == http.StatusRequestTimeout: // ModelTimeoutException
		return http.StatusGatewayTimeout
	case status == http.StatusFailedDependency: // ModelErrorException
		return http.StatusBadGateway
	}
	return status
}

// withBetas moves the beta flags from their header into the body, after any that it has.
func withBetas(b body, r *backend.Request) body {
	listed := cutBetas(r)
	if listed == "" {
		return b
	}
	var flags []string
	for _, flag := range b.get("anthropic_beta").Array() {
		flags = append(flags, flag.Raw)
	}
	for flag := range strings.FieldsFuncSeq(listed, func(r rune) bool { return r == ',' || r == ' ' }) {
		if quoted := quote(flag); !slices.Contains(flags, quoted) {
			flags = append(flags, quoted)
		}
	}
	return b.with("anthropic_beta", "["+strings.Join(flags, ",")+"]")
}

// foundationModel takes an inference profile's "us." or "global." off its model, as CountTokens requires.
func foundationModel(id string) string {
	if i := strings.LastIndex(id, "anthropic."); i >= 0 {
		return id[i:]
	}
	return id
}

// wrapForCount makes the input of CountTokens: a whole request to generate, in base64.
func wrapForCount(b body, r *backend.Request) {
	limit := b.get("thinking").Get("budget_tokens").Int() + 1
	b.with("max_tokens", strconv.FormatInt(limit, 10)).replace(r)
	const start, end = `{"input":{"invokeModel":{"body":"`, `"}}}`
	request := r.Body
	defer request.Release()
	m := buffer.NewMessage(len(start) + base64.StdEncoding.EncodedLen(len(request.Body())) + len(end))
	m.B = append(base64.StdEncoding.AppendEncode(append(m.B, start...), request.Body()), end...)
	r.Body = m
}
