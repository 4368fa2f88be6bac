// Package diagnose reads an upstream's refusal for the concessions that it asks for.
//
// It is a shortcut. Whatever it misses or misreads, the ladder in package heal
// finds with more requests.
package diagnose

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/heal/concession"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Refusal is an upstream's error, and what is known of the request that drew it.
type Refusal struct {
	Error   *model.Error
	Format  wire.Format
	Rules   *model.UpstreamRules
	Profile *profile.Profile

	Sent     outline.Value // the body, if it is at hand
	Passed   bool          // it is the client's own
	Betas    []string
	History  []model.Block // as the client gave it
	Repeated bool          // the last refusal had the same words
	Limit    int
	Effort   profile.Effort
	Reasoned bool // the history may have held reasoning
}

// Scope is how far a refusal's words can be believed.
type Scope uint8

const (
	Once      Scope = iota // they are about this request alone
	Always                 // they say what the server lacks
	Guess                  // they only mention it, and may be about its value
	Among                  // a guess that one of the cures of this scope is needed
	GuessOnce              // a guess, and about this request alone
)

// Cure is a concession that a refusal asks for.
type Cure struct {
	concession.Concession
	Scope Scope
}

// doubt puts guesses last. Cures of the other scopes stay in the readers' order.
func (c Cure) doubt() Scope {
	if c.Scope == Among {
		return Guess
	}
	return max(c.Scope, Always)
}

// reading is a Refusal being read.
type reading struct {
	Refusal
	words
	media model.MediaCount
	cures []Cure
}

// readers go from the most telling signs to the least. Schemas come before
// parameters, since a path into a tool's schema can hold any word.
var readers = []func(*reading){
	readMedia, readBetas, readPastReasoning, readLimit, readStream, readChoice, readOutput,
	readTools, readReasoningControls, readTurns, readParameters, readPath, guessSize, guessMedia, guessLimit,
}

// Cures returns what a refusal asks for, the likeliest first.
func Cures(refusal Refusal) []Cure {
	e := refusal.Error
	if !MayBeRefusal(e) && !e.Overflow() {
		return nil
	}
	r := &reading{Refusal: refusal, words: wordsOf(e, refusal.Sent), media: model.CountMedia(refusal.History)}
	readRoom(r)
	if e.Overflow() {
		return r.cures
	}
	for _, read := range readers {
		read(r)
	}
	slices.SortStableFunc(r.cures, func(a, b Cure) int { return cmp.Compare(a.doubt(), b.doubt()) })
	const mostCures = 32 // each costs a translation to try
	return r.cures[:min(len(r.cures), mostCures)]
}

// MayBeRefusal reports whether an error can be about how the request is written.
// OpenRouter says that with a 404 too, and chat templates with a 500.
func MayBeRefusal(e *model.Error) bool {
	switch e.Status {
	case http.StatusBadRequest, http.StatusUnprocessableEntity,
		http.StatusNotFound, http.StatusRequestEntityTooLarge, http.StatusInternalServerError:
		return !e.BeyondSimplifying()
	}
	return false
}

func (r *reading) suggest(scope Scope, list ...concession.Concession) {
	for _, c := range list {
		r.cures = append(r.cures, Cure{c, scope})
	}
}

// scope is that of a thing which the words name.
func (r *reading) scope() Scope {
	if r.refuses() {
		return Always
	}
	return Guess
}

var incurable = pattern(
	// The model does call tools. Describing them all in the prompt would only hide that there are too many.
	`\btools\W*array too long`, `too many (tools|functions)`,
	`(maximum|at most|more than) (number of |of )?(\d+ )?(tools|functions)`,

	`model_not_found`, `(invalid|unknown|no such) model( id| name)?\b[^_]`, `model (\S+ )?(does not exist|not found)`,
)

// Incurable reports whether a refusal names something that no concession should change.
func Incurable(e *model.Error) bool {
	return incurable().MatchString(strings.ToLower(e.Code + " " + e.Message + " "))
}
