package route

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/clock"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
)

// A member is far busier than the rest once it has busyFactor times their mean of open requests,
// and busyMargin more. The margin keeps chance from costing a conversation its cache.
const (
	busyFactor = 2
	busyMargin = 8
)

// FirstMember returns the first of the routes that leads to a member of a pool, or nil.
func FirstMember(routes []*Route) *Route {
	for _, r := range routes {
		if r.Backend.Pool != nil {
			return r
		}
	}
	return nil
}

// An Affinity is what ties a request to one member of a pool.
type Affinity struct {
	Conversation uint64
	// Signed says that it holds signed reasoning, which another member may refuse. Load does not move it.
	Signed bool
	Member string // the MemberID that comes first whatever the hash says, if any
}

// Spread orders the members of each pool among the routes, in place: by rendezvous
// hashing, so that every process agrees, but with those that are far busier than the rest last.
func (a Affinity) Spread(routes []*Route, now clock.Instant) {
	for len(routes) > 0 {
		size := 1
		for size < len(routes) && routes[size].Target.SharesPool(routes[0].Target) {
			size++
		}
		members := routes[:size]
		slices.SortFunc(members, a.compare)
		if !a.Signed {
			passOverBusy(members, now)
		}
		routes = routes[size:]
	}
}

// Prefers reports whether the hash alone puts b first in its pool.
func (a Affinity) Prefers(b *backend.Backend) bool {
	return b.MemberID == slices.MaxFunc(b.Pool.MemberIDs, func(x, y string) int {
		return cmp.Compare(a.score(x), a.score(y))
	})
}

func (a Affinity) score(memberID string) uint64 { return xxh3.HashStringSeed(memberID, a.Conversation) }

func (a Affinity) compare(x, y *Route) int {
	switch a.Member {
	case x.Backend.MemberID:
		return -1
	case y.Backend.MemberID:
		return 1
	}
	return cmp.Compare(a.score(y.Backend.MemberID), a.score(x.Backend.MemberID))
}

// passOverBusy leaves out of the mean those that are idle only because they are cooling down.
func passOverBusy(members []*Route, now clock.Instant) {
	var ready, total int64
	for _, r := range members {
		if !r.coolsDown(now) {
			ready, total = ready+1, total+r.Backend.Load.Load()
		}
	}
	if ready < 2 {
		return
	}
	end := len(members)
	for i := 0; i < end; {
		r := members[i]
		open := r.Backend.Load.Load()
		if r.coolsDown(now) || open < busyFactor*(total-open)/(ready-1)+busyMargin {
			i++
			continue
		}
		copy(members[i:], members[i+1:])
		members[len(members)-1] = r
		end--
	}
}

func (r *Route) coolsDown(now clock.Instant) bool {
	c := r.cooldown.Load()
	return c != nil && now < c.until
}

// MayBeMembersFault reports whether a failure blames the request, so that only another member's answer can show
// it to be this one's. [Plan.Failed] judges limits and outages by themselves.
func MayBeMembersFault(f *fault.Failure) bool {
	isRefusal := f.UpstreamStatus < http.StatusInternalServerError && !f.GenerationFailed()
	return f.Is(fault.Upstream) && isRefusal && !isLimit(f) && f.Code != unknownResponse
}

// unknownResponse is the code with which an upstream says that it does not hold a response.
const unknownResponse = "previous_response_not_found"

// NotFound reports whether an upstream lacks the model or the id that it was asked for. Another member may have it.
func NotFound(f *fault.Failure) bool {
	return f.Is(fault.Upstream) && (f.Status == http.StatusNotFound || f.Code == unknownResponse)
}

// A Slot counts one request in the load of the member that serves it. The zero value counts nowhere.
type Slot struct{ member *backend.Backend }

// Move counts the request on r, and no longer where it was.
func (s *Slot) Move(r *Route) {
	s.Release()
	if r.Backend.Pool != nil {
		s.member = r.Backend
		s.member.Load.Add(1)
	}
}

// Release stops counting the request.
func (s *Slot) Release() {
	if s.member != nil {
		s.member.Load.Add(-1)
		s.member = nil
	}
}
