package observe

import (
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/triglot-proxy/triglot/proxy/internal/fault"
	"github.com/triglot-proxy/triglot/proxy/internal/relay"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

// A Tally keeps what the metrics do not of the requests for a model's reply. It is safe for concurrent use.
type Tally struct {
	cost        atomic.Int64
	priced      atomic.Int64
	lastFailure atomic.Pointer[string]
}

func (t *Tally) add(r *Request, o *relay.Outcome) {
	if !r.Translated || r.Operation == translate.CountTokens {
		return
	}
	if r.Priced {
		t.cost.Add(int64(r.Cost))
		t.priced.Add(1)
	}
	if f := o.Failure; f != nil && !f.Is(fault.Client) { // an agent hangs up whenever its user interrupts it
		t.lastFailure.Store(new(explain(f)))
	}
}

func explain(f *fault.Failure) string {
	said := fault.Clip(strings.TrimSuffix(f.Message, fault.RetryAdvice))
	if f.Cause == "" || f.Cause == f.Message {
		return said
	}
	return fmt.Sprintf("%s: %s", f.Cause, said)
}

// Cost returns what the requests cost that had a price, and how many those were.
func (t *Tally) Cost() (cost store.Money, requests int) {
	return store.Money(t.cost.Load()), int(t.priced.Load())
}

// LastFailure returns why the latest request to fail did, or "". It can quote the upstream, so it is not for the log.
func (t *Tally) LastFailure() string {
	if text := t.lastFailure.Load(); text != nil {
		return *text
	}
	return ""
}
