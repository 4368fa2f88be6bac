package recent

import (
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/observe"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/internal/route"
)

func outcomeOf(failures int, message string) *relay.Outcome {
	u := &config.Upstream{Name: "up"}
	to := route.New(&backend.Backend{Upstream: u}, &config.Target{Upstream: u}, "m")
	o := &relay.Outcome{Route: to, Losses: relay.Losses{Dropped: "seed, user"}}
	for range failures {
		o.Attempts = append(o.Attempts, relay.Attempt{Route: to, Failure: fault.Refuse(400, "%s", message)})
	}
	o.Attempts = append(o.Attempts, relay.Attempt{Route: to})
	return o
}

func everything(*Entry) bool { return true }

func TestAddingAllocatesNothingAndKeepsTheLatest(t *testing.T) {
	var list List
	r, o := &observe.Request{ID: "id", UpstreamID: "req_1", Translated: true}, outcomeOf(1, "no")
	list.Add(r, o, nobody, "")
	allocations := testing.AllocsPerRun(1, func() { // which runs twice, and rounds nothing away
		for range Capacity / 2 {
			list.Add(r, o, nobody, "")
		}
	})
	found, _ := list.Select(Viewer{}, everything)
	if allocations != 0 || len(found) != Capacity || found[0].Seq != Capacity+1 || found[Capacity-1].Seq != 2 {
		t.Errorf("%v allocations, and %d entries from %d down", allocations, len(found), found[0].Seq)
	}
}

func TestLongErrorsTakeBoundedMemory(t *testing.T) {
	var list List
	long := strings.Repeat("x", 8<<10)
	for range Capacity {
		list.Add(&observe.Request{AskedModel: long}, outcomeOf(16, long), nobody, "")
	}
	found, _ := list.Select(Viewer{}, everything)
	size := 0
	for _, e := range found {
		size += len(e.AskedModel)
		for _, a := range e.Attempts {
			size += len(a.Error.Message)
		}
	}
	if size > maxExtra || len(found) < 10 || found[0].Seq != Capacity {
		t.Errorf("%d entries hold %d bytes", len(found), size)
	}
}

func BenchmarkAdd(b *testing.B) {
	var list List
	r, o := &observe.Request{ID: "id", UpstreamID: "req_1", Translated: true}, outcomeOf(0, "")
	for b.Loop() {
		list.Add(r, o, nobody, "")
	}
}
