package cli

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/triglot-proxy/triglot/proxy"
)

// summary is the line that ends a run.
func summary(tool string, t proxy.Totals) string {
	if t.Requests == 0 {
		return fmt.Sprintf("warning: %s made no request through the proxy. "+
			"If it had answers from a model, they came from somewhere else", printable(tool))
	}
	text := english.Plural(t.Requests, "request", "")
	if t.Failures > 0 {
		text += fmt.Sprintf(" (%d failed)", t.Failures)
	}
	text += fmt.Sprintf(", %d tokens in, %d out, ", t.InputTokens, t.OutputTokens)
	switch {
	case t.Priced == t.Requests:
		text += fmt.Sprintf("cost %v, ", t.Cost)
	case t.Priced > 0:
		text += fmt.Sprintf("cost %v for the %d with a price, ", t.Cost, t.Priced)
	}
	if t.Dropped+t.Changed == 0 {
		text += "nothing dropped or changed"
	} else {
		text += fmt.Sprintf("%d dropped and %d changed (--log-file names them)", t.Dropped, t.Changed)
	}
	if t.LastFailure != "" {
		text += "; the last failure: " + printable(t.LastFailure)
	}
	return text
}
