package translate

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/triglot-proxy/triglot/internal/bytepool"
	"github.com/triglot-proxy/triglot/translate/internal/allowance"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

// Request is a client's request, read and checked. It borrows the body that it
// was parsed from, and never changes it.
type Request struct{ state *request }

type request struct {
	doc    outline.Doc
	read   model.Request
	reader model.Reader

	allowance allowance.Allowance
	size      int // of the body as it came

	resumed     bool
	resumedBody *bytepool.Buffer
	ownInput    []byte // once resumed: the input without its history
	estimate    int

	model   string // a copy of the last name, which the next request is likely to share
	handles handles[Request]
}

func (r *request) format() Format { return Format(r.read.Source) }

// ParseOptions are the settings of ParseRequest. The zero value is a request to
// generate, nested at most 512 levels deep.
type ParseOptions struct {
	Operation Operation
	MaxDepth  int
	Model     string // stands in for the body's own, as a model that the URL names does
	Version   string // of the API, if the client named one. Complete's streams depend on it

	// A request may take 32 times its size in memory, and 32 MiB more. MaxMemory,
	// unless zero, caps the first part, though not below four times the size.
	MaxMemory int
	Budget    Budget // may be nil
}

var requests = sync.Pool{New: func() any { // sync.Pool deals in any
	r := new(request)
	r.doc.Allowance, r.read.Allowance = &r.allowance, &r.allowance
	r.read.Reset()
	return r
}}

const byteOrderMark = "\ufeff"

// ParseRequest reads a request in the client's format. The body must stay
// unchanged until Release.
func ParseRequest(client Format, body []byte, o ParseOptions) (*Request, error) {
	if !client.HasClient() {
		message := "requests cannot be read in the " + client.String() + " format"
		return nil, &Error{Status: http.StatusBadRequest, Message: message}
	}
	r := requests.Get().(*request)
	r.doc.MaxDepth, r.size = o.MaxDepth, len(body)
	r.allowance.Start(len(body), o.MaxMemory, o.Budget)
	err := r.parse(client, o.Operation, strings.TrimPrefix(jsonbuf.View(body), byteOrderMark))
	if err == nil && o.Model != "" {
		err = r.setModel(jsonbuf.Encoded(o.Model))
	}
	if err != nil {
		r.release()
		return nil, (*Error)(err)
	}
	r.read.Version = o.Version
	handle := r.handles.next()
	handle.state = r
	return handle, nil
}

func (r *request) parse(client Format, op Operation, text string) (err *model.Error) {
	defer refuseOverrun(&err)
	if !jsonbuf.IsUTF8(text) {
		return invalidJSON(outline.ErrorAt(text, firstInvalidByte(text), "the text is not UTF-8"))
	}
	root, invalid := r.doc.Parse(text)
	if invalid != nil {
		if strings.Contains(text[:min(len(text), 4)], "\x00") {
			invalid.Problem = "the text is UTF-16, not UTF-8"
		}
		return invalidJSON(invalid)
	}
	if r.doc.HasLoneSurrogates() {
		r.allowance.Spend(len(text))
		mended := []byte(text)
		r.doc.MendSurrogates(mended)
		r.read.Notes.AddRespelt("", model.LoneSurrogate)
		return r.parse(client, op, jsonbuf.View(mended))
	}
	return r.readRoot(client, op, root)
}

func (r *request) readRoot(client Format, op Operation, root outline.Value) *model.Error {
	r.allowance.Spend(r.doc.Size())
	r.reader = model.Reader{Request: &r.read, Vocabularies: vocabularies}
	return readRequest(&r.reader, wire.Format(client), op, root)
}

// setModel edits a copy of the body, so that the name is there too when the bytes are passed on.
func (r *request) setModel(name jsonbuf.Escaped) (err *model.Error) {
	defer refuseOverrun(&err)
	if name == r.read.Model || r.read.Root.Empty() {
		r.read.Model = name
		return nil
	}
	r.allowance.Spend(r.size + len(name))
	var patch outline.Patch
	patch.SetText(r.read.Root, "model", name)
	body, client, op := patch.Apply(nil, r.read.Root), r.format(), r.read.Operation
	r.read.Reset()
	return r.parse(client, op, jsonbuf.View(body))
}

func invalidJSON(cause error) *model.Error {
	return &model.Error{Status: http.StatusBadRequest, Message: "The request body is invalid JSON: " + cause.Error()}
}

func firstInvalidByte(text string) int {
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd") {
			return i
		}
	}
	return len(text)
}

// Release gives the Request's memory back for reuse. Its Reply and its Exchanges
// stay valid. A second call does nothing.
func (r *Request) Release() {
	if state := r.state; state != nil {
		r.state = nil
		state.release()
	}
}

func (r *request) release() {
	r.doc.Reset()
	r.read.Reset()
	r.resumedBody.Release()
	r.resumed, r.resumedBody, r.ownInput, r.estimate = false, nil, nil, 0
	r.allowance = allowance.Allowance{}
	requests.Put(r)
}

// Model is the model that the client asked for, or "".
func (r *Request) Model() string {
	const longestKept = 256
	name := jsonbuf.Decoded(r.state.read.Model)
	if len(name) > longestKept {
		return strings.Clone(name)
	}
	if name != r.state.model {
		r.state.model = strings.Clone(name)
	}
	return r.state.model
}

// Stream reports whether the client wants an event stream.
func (r *Request) Stream() bool { return r.state.read.Stream && r.state.read.Operation == Generate }

// OutputLimit is the client's own limit on each reply. It reports false if there is none.
func (r *Request) OutputLimit() (tokens int, given bool) {
	return max(0, r.state.read.Limit), r.state.read.Limit != model.NoLimit
}

// HoldsImages reports whether there is an image anywhere in the conversation, tool results included.
func (r *Request) HoldsImages() bool {
	isImage := func(b model.Block) bool { return b.Kind == model.Image }
	return slices.ContainsFunc(r.state.read.Blocks, func(b model.Block) bool {
		return isImage(b) || slices.ContainsFunc(b.Parts, isImage)
	})
}

// IsWebSearch reports whether the request is made to search: a hosted web search is its only tool, or is forced.
func (r *Request) IsWebSearch() bool {
	tools, choice := r.state.read.Tools, &r.state.read.Choice
	i := slices.IndexFunc(tools, func(t model.Tool) bool { return t.Kind == model.WebSearch })
	if i < 0 {
		return false
	}
	named := choice.Kind == model.WebSearch || choice.Name != "" && choice.Name == tools[i].Name
	return len(tools) == 1 || choice.Forced() && named
}

// How much of a prompt's text an estimate looks at.
const (
	carefulSample = 1 << 20
	quickSample   = 4 << 10
)

// EstimateTokens estimates the size of the input, with no tokenizer. For a
// request to count tokens it reads the text; otherwise it samples it.
func (r *Request) EstimateTokens() int { return r.state.estimateTokens() }

func (r *request) estimateTokens() int {
	if r.estimate == 0 {
		sample := quickSample
		if r.read.Operation == CountTokens {
			sample = carefulSample
		}
		r.estimate = r.read.EstimateTokens(sample)
	}
	return r.estimate
}
