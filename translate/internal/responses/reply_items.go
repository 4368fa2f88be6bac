package responses

import (
	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// items works out which item of a stream each event is about. It goes by their places in the
// output, since some servers change an item's id between events. Others number every item
// alike, so where two calls are open at one place, it goes by their ids.
type items struct {
	all     []itemState // in the order in which they came
	byIndex map[int]int // places in all
	byID    map[uint64]int

	crowded  bool // two calls have been open at one index
	unargued int  // no call before this place awaits its arguments
}

func (s *items) reset() {
	*s = items{all: jsonbuf.Recycled(s.all), byIndex: model.Emptied(s.byIndex), byID: model.Emptied(s.byID)}
}

func (s *items) size() int {
	const perItem = 192
	return perItem * len(s.all)
}

func (s *items) add(state itemState) *itemState {
	s.byIndex[state.index] = len(s.all)
	s.all = append(s.all, state)
	return &s.all[len(s.all)-1]
}

// find returns the unfinished item of a class that an event names, or nil.
func (s *items) find(index int, class itemClass, id outline.Value) *itemState {
	if s.crowded && class == callItem {
		if place, known := s.byID[hashOf(id)]; known && !s.all[place].done {
			return &s.all[place]
		}
	}
	place, known := len(s.all)-1, len(s.all) > 0
	if known && s.all[place].index != index {
		place, known = s.byIndex[index]
	}
	if known && s.all[place].class == class && !s.all[place].done {
		return &s.all[place]
	}
	return nil
}

// overlaps reports whether an item that is announced where a call is open is another call, and takes note if so.
func (s *items) overlaps(open *itemState, announced *item) bool {
	id := hashOf(announced.callID.Or(announced.id))
	other := open.isCall && open.announced && id != open.callID
	s.crowded = s.crowded || other
	return other
}

// name notes the ids with which a call is announced.
func (s *items) name(state *itemState, announced *item) {
	if state.class != callItem {
		return
	}
	state.callID = hashOf(announced.callID.Or(announced.id))
	for _, id := range [...]outline.Value{announced.id, announced.callID} {
		if !id.Empty() {
			s.byID[hashOf(id)] = s.byIndex[state.index]
		}
	}
}

// awaitingArguments returns the first call that has not had all of its arguments, if
// only that order can tell which one they are for. Otherwise it returns nil.
func (s *items) awaitingArguments(id outline.Value) *itemState {
	if !s.crowded || !id.Empty() {
		return nil
	}
	for ; s.unargued < len(s.all); s.unargued++ {
		if state := &s.all[s.unargued]; state.isCall && !state.done && !state.argued {
			return state
		}
	}
	return nil
}

func hashOf(id outline.Value) uint64 {
	if id.Empty() {
		return 0
	}
	return xxh3.HashString(string(id.Text()))
}
