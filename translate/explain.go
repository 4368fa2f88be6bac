package translate

import (
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

// ExplainLoss says why a name is in [Exchange.Dropped] or [Exchange.Changed], as far as the formats tell.
func ExplainLoss(client, upstream Format, name string) string {
	feature := featureNamed(client, name)
	if feature == nil {
		return "It is not part of the " + client.String() + " format as triglot knows it."
	}
	why := "This model or server cannot take it as it was sent."
	if client != upstream {
		switch feature.Toward(wire.Format(upstream)) {
		case loss.Drop, loss.Refuse:
			why = "It is not carried to the " + upstream.String() + " format."
		case loss.Emulate:
			why = "It is reproduced by other means in the " + upstream.String() + " format."
		}
	}
	return strings.TrimSpace(why + " " + feature.Note)
}

// featureNamed prefers the client's own spelling. A feature that it cannot spell is reported in another format's.
func featureNamed(client Format, name string) *loss.Feature {
	for _, format := range slices.Concat([]Format{client}, Formats[:]) {
		for _, feature := range loss.Features() {
			names := feature.Names(wire.Format(format))
			if slices.ContainsFunc(names, func(n *loss.Name) bool { return n.Text == name }) {
				return feature
			}
		}
	}
	return nil
}
