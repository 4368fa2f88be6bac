package metrics

import (
	"bytes"
	"io"
	"strings"
)

var help = map[string]string{
	"triglot_requests_total":        "Requests that have ended, by the status that was sent.",
	"triglot_errors_total":          "Requests that failed, inside a stream too, by whose failure it was.",
	"triglot_retries_total":         "Attempts that failed and were followed by another.",
	"triglot_tokens_total":          "Tokens used. Input includes both cache kinds, and output includes reasoning.",
	"triglot_cost_total":            "What requests cost, in the currency of the configured prices.",
	"triglot_losses_total":          "Names of what translation dropped or changed.",
	"triglot_first_byte_seconds":    "Time from a request's headers to the first byte of its reply.",
	"triglot_request_seconds":       "Time from a request's headers to the last byte of its reply.",
	"triglot_target_up":             "0 if the target's latest attempt met an outage or a limit, and otherwise 1.",
	"triglot_reload_failures_total": "Configurations that were not loaded, so that the old one kept serving.",
	"triglot_open_requests":         "Requests being served, other than probes.",
	"triglot_open_streams":          "Replies that have begun and not ended.",
	"triglot_buffered_bytes":        "Bytes that count against limits.buffered.",
}

// writeWithHelp fills in the HELP lines, in which the library writes only a name.
func writeWithHelp(w io.Writer, exposition []byte) {
	for line := range bytes.Lines(exposition) {
		if name, ok := strings.CutPrefix(string(line), "# HELP "); ok {
			name = strings.TrimSpace(name)
			line = []byte("# HELP " + name + " " + help[name] + "\n")
		}
		_, _ = w.Write(line) // as the library does
	}
}
