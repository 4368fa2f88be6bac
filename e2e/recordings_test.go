package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

type sample struct {
	name string
	gjson.Result
}

// samples reads JSON files from the folder that a variable names.
func samples(t *testing.T, variable, pattern string) (list []sample) {
	folder := os.Getenv(variable)
	if folder == "" {
		t.Skipf("set %s to run this test: see the package's documentation", variable)
	}
	paths, err := filepath.Glob(filepath.Join(folder, pattern))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no %s in %s (%v)", pattern, folder, err)
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		list = append(list, sample{strings.TrimSuffix(filepath.Base(path), ".json"), gjson.ParseBytes(content)})
	}
	return list
}

// sub runs a subtest on the same proxy.
func (r *rig) sub(name string, test func(r *rig)) {
	r.url()
	r.Run(name, func(t *testing.T) {
		inner := *r
		inner.T = t
		test(&inner)
	})
}

// Another server's signatures cannot verify, so these tests judge a request by wirecheck alone.
func (r *rig) translatesLegally(request body) (refusal reply) {
	r.Helper()
	before := len(r.up.Requests())
	got := r.post(string(request))
	if len(r.up.Requests()) == before {
		return got
	}
	equal(r, "the status", got.status, http.StatusOK)
	if r.translates() {
		if err := wirecheck.Request(r.upstream, r.seen().Body); err != nil {
			r.Errorf("the upstream would refuse: %v\n%.3000s", err, r.seen().Body)
		}
	}
	return reply{}
}

func TestRecordedRequestsTranslateOrAreRefusedByName(t *testing.T) {
	recordings := samples(t, "TRIGLOT_TEST_RECORDINGS", "*/*.json")
	all.whole(t, func(r *rig) {
		r.up.Lenient()
		r.vendor()
		for _, s := range recordings {
			if s.Get("format").Str != r.client || !s.Get("request").IsObject() {
				continue
			}
			r.sub(s.name, func(r *rig) {
				request := body(s.Get("request").Raw)
				if r.translates() {
					request = request.set("model", quote(by{"gpt-5.2", "claude-sonnet-4-6", "gpt-5.2"}.of(r.upstream)))
				}
				got := r.translatesLegally(request)
				if got.status == 0 {
					return
				}
				r.failed(got, http.StatusBadRequest)
				r.Log("refused:", got.Error)
				if !names(request, got.Error) && !request.get(got.get("error.param").Str).Exists() {
					r.Errorf("the refusal names nothing in the request: %s", got.raw)
				}
				if !r.translates() && !request.get("previous_response_id").Exists() {
					r.Errorf("refused on its own format: %s", got.Error)
				}
			})
		}
	})
}

// names reports whether the first thing that a message quotes ends in a name that the request uses.
func names(request body, message string) bool {
	_, path, _ := strings.Cut(message, "`")
	path, _, _ = strings.Cut(path, "`")
	words := strings.FieldsFunc(path, func(c rune) bool { return strings.ContainsRune(".[]0123456789", c) })
	return len(words) > 0 && strings.Contains(string(request), `"`+words[len(words)-1])
}

func TestCapturedAgentRequestsWorkOnEveryUpstream(t *testing.T) {
	captures := samples(t, "TRIGLOT_TEST_CLIENTS", "*.json")
	test := func(r *rig) {
		r.up.Lenient()
		for _, s := range captures {
			if !strings.Contains(s.Get("path").Str, fake.Paths[r.client]) {
				continue
			}
			r.sub(s.name, func(r *rig) {
				request := body(s.Get("body").Raw)
				if r.translates() {
					request = request.set("model", quote(r.model))
				}
				if got := r.translatesLegally(request); got.status != 0 {
					r.Fatalf("refused: %s", got.raw)
				}
				original, err := wirecheck.Read(r.client, []byte(s.Get("body").Raw))
				r.check(err)
				r.carried(original)
			})
		}
	}
	all.whole(t, test)
	t.Run("vendors", func(t *testing.T) {
		translating.whole(t, func(r *rig) {
			r.vendor()
			r.model = by{"gpt-5.2", "claude-opus-5-6", "gpt-6.2-sol"}.of(r.upstream)
			test(r)
		})
	})
}

// carried checks that the upstream got every text, call, result and medium of a conversation.
func (r *rig) carried(original wirecheck.Conversation) {
	r.Helper()
	var said strings.Builder
	for _, p := range r.seen().Parts {
		said.WriteString(p.ID + p.Text)
	}
	for _, p := range original.Parts {
		switch {
		case p.Kind == wirecheck.ReasoningPart, p.Kind == wirecheck.OtherPart, strings.HasPrefix(p.Text, "x-anthropic-billing-header:"):
		case p.Kind == wirecheck.CallPart:
			r.contains(said.String(), p.ID)
		default:
			for line := range strings.Lines(p.Text) {
				r.contains(said.String(), strings.TrimSpace(line))
			}
		}
	}
}
