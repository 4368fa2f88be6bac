package e2e

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func equal[T any](r *rig, what string, got, want T) {
	r.Helper()
	if !reflect.DeepEqual(got, want) {
		r.Errorf("%s:\n got %.1500s\nwant %.1500s", what, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
	}
}

func (r *rig) contains(text string, wanted ...string) {
	r.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			r.Errorf("no %q in %.1500s", want, text)
		}
	}
}

func (r *rig) lacks(text string, unwanted ...string) {
	r.Helper()
	for _, bad := range unwanted {
		if strings.Contains(text, bad) {
			r.Errorf("%q in %.1500s", bad, text)
		}
	}
}

// holds checks a document against an object of gjson paths and their values. Null stands for absent too.
func (r *rig) holds(document, paths string) {
	r.Helper()
	if !gjson.Valid(paths) {
		r.Fatalf("the expectation is not JSON: %s", paths)
	}
	for path, want := range gjson.Parse(paths).Map() {
		if got := gjson.Get(document, path); !reflect.DeepEqual(got.Value(), want.Value()) {
			r.Errorf("%s is %.300s, want %s, in %.1500s", path, got.Raw, want.Raw, document)
		}
	}
}

// sent is holds for the upstream's last request.
func (r *rig) sent(paths string) {
	r.Helper()
	r.holds(string(r.seen().Body), paths)
}

// history checks what the upstream's last request said, whatever its format.
func (r *rig) history(want ...wirecheck.Part) {
	r.Helper()
	equal(r, "the upstream's history", r.seen().Parts, want)
}

// parts returns the parts of one kind in the upstream's last request.
func (r *rig) parts(kind wirecheck.Kind) []wirecheck.Part {
	r.Helper()
	return slices.DeleteFunc(slices.Clone(r.seen().Parts), func(p wirecheck.Part) bool { return p.Kind != kind })
}

func (r *rig) called(times int) {
	r.Helper()
	equal(r, "calls of the upstream", len(r.up.Requests()), times)
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("still waiting until %s", what)
		}
	}
}

func await[T any](r *rig, what string, c <-chan T) (value T) {
	r.Helper()
	select {
	case value = <-c:
	case <-time.After(patience):
		r.Fatalf("still waiting until %s", what)
	}
	return value
}
