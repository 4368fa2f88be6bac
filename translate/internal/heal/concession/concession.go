// Package concession lists what can be given up to make a server take a request.
//
// A concession is an edit to a profile, so package fit carries it out and
// reports it like any quirk of a known server. Each is as small as it can be,
// so that those which were not needed can be taken back one by one.
package concession

import (
	"slices"
	"strconv"

	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// Concession is one thing given up. It can be compared with ==.
type Concession struct {
	*kind
	field  string // for the kinds that name one
	number int    // likewise
	hash   uint64 // of a piece of media
}

type kind struct {
	name string
	// spelling: it changes nothing in meaning.
	spelling bool
	apply    func(*profile.Profile, Concession)
	// subject hashes the part of a request that it acts on, where that may be at
	// fault and not the server. It is nil for the other kinds.
	subject func(*model.Request) uint64
	// local: that two subjects need it says nothing of a third.
	local bool
}

func (c Concession) String() string {
	switch {
	case c.field != "":
		return c.name + " " + c.field
	case c.number != 0:
		return c.name + " " + strconv.Itoa(c.number)
	}
	return c.name
}

// Spelling reports whether c changes nothing in meaning.
func (c Concession) Spelling() bool { return c.spelling }

// Local reports whether c is only ever kept for the subject that needed it.
func (c Concession) Local() bool { return c.local }

// OmitsField reports whether c is one that Omit returns.
func (c Concession) OmitsField() bool { return c.kind == omitting }

// DropsMedia reports whether c leaves out media.
func (c Concession) DropsMedia() bool {
	return c.kind == mostMedia || c.kind == mediaLimit || c.kind == noPiece || c == NoImages || c == NoFiles || c == NoAudio
}

// Apply returns base, or a copy of it with the concessions made in order.
func Apply(base *profile.Profile, list ...Concession) *profile.Profile {
	if len(list) == 0 {
		return base
	}
	p := *base
	p.Omit, p.OmitBetas = slices.Clip(p.Omit), slices.Clip(p.OmitBetas)
	p.RefusedMedia = slices.Clip(p.RefusedMedia)
	for _, c := range list {
		c.apply(&p, c)
	}
	return &p
}

func respell(name string, edit func(*profile.Profile)) Concession {
	c := giveUp(name, edit)
	c.spelling = true
	return c
}

func giveUp(name string, edit func(*profile.Profile)) Concession {
	return Concession{kind: &kind{name: name, apply: func(p *profile.Profile, _ Concession) { edit(p) }}}
}

func (c Concession) about(subject func(*model.Request) uint64) Concession {
	c.subject = subject
	return c
}

func omit(p *profile.Profile, path string) {
	if !p.Omits(path) {
		p.Omit = append(p.Omit, path)
	}
}

// omitFeature rules out a feature under each format's name for it.
func omitFeature(p *profile.Profile, feature *loss.Feature) {
	for format := range wire.Format(wire.FormatCount) {
		for _, name := range feature.Names(format) {
			omit(p, name.Text)
		}
	}
}
