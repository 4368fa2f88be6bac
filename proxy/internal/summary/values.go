package summary

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

// Millis is a duration that is written in milliseconds.
type Millis time.Duration

func (m Millis) MarshalJSON() ([]byte, error) {
	return strconv.AppendFloat(nil, float64(m)/float64(time.Millisecond), 'f', 1, 64), nil
}

// A Cost is written as exact decimal text. It is zero only if there was no price.
type Cost struct {
	amount store.Money
	priced bool
}

func (c Cost) MarshalText() ([]byte, error) { return []byte(c.amount.String()), nil }

// A ShortID holds the start of an id in place.
type ShortID struct {
	text   [79]byte
	length uint8
}

func shortID(text string) (id ShortID) {
	id.length = uint8(copy(id.text[:], text))
	return id
}

func (id ShortID) MarshalText() ([]byte, error) { return id.text[:id.length], nil }

// Losses are written as a list of names, each with its reason.
type Losses struct {
	names            string // as in the reply's header
	atFirst          string // those of the first attempt on the same route
	client, upstream translate.Format
}

func (l Losses) IsZero() bool { return l.names == "" }

func (l Losses) MarshalJSON() ([]byte, error) {
	type loss struct {
		Name string `json:"name"`
		Why  string `json:"why"`
	}
	var all []loss
	for name := range strings.SplitSeq(l.names, ", ") {
		all = append(all, loss{name, l.why(name)})
	}
	return json.Marshal(all)
}

func (l Losses) why(name string) string {
	switch {
	case name == "...":
		return "There were more than can be listed."
	case !slices.Contains(strings.Split(l.atFirst, ", "), name):
		return "The upstream refused the request as it was first sent."
	}
	return translate.ExplainLoss(l.client, l.upstream, name)
}

// Overrides are the config's edits to a body. Only their paths are written, since a value may be a credential.
type Overrides []translate.Override

func (all Overrides) MarshalJSON() ([]byte, error) {
	paths := make([]string, len(all))
	for i, o := range all {
		paths[i] = o.Path
	}
	return json.Marshal(paths)
}
