package relay

import (
	"slices"

	"github.com/triglot-proxy/triglot/proxy/internal/route"
)

// A fallback is the routes that a job has left after the one that it is trying.
type fallback struct {
	job    *Job
	routes []*route.Route
}

// takesRequest reports whether any of the routes could be sent the request. A slow answer is better than none.
func (f fallback) takesRequest() bool {
	return f.takes(false) || f.job.Beyond != nil && f.job.Beyond()
}

func (f fallback) isEmpty() bool { return len(f.routes) == 0 && f.job.Beyond == nil }

// takesWhole reports whether any of them could be sent it with all its media.
func (f fallback) takesWhole() bool { return f.takes(true) }

// unlike leaves out r's peers, which would refuse what it has.
func (f fallback) unlike(r *route.Route) fallback {
	isPeer := func(other *route.Route) bool { return other.Target.SharesPool(r.Target) }
	return fallback{f.job, slices.DeleteFunc(slices.Clone(f.routes), isPeer)}
}

// TakenByAny reports whether any of the routes could be sent the job's request.
func (j *Job) TakenByAny(routes []*route.Route) bool { return fallback{j, routes}.takes(false) }

func (f fallback) takes(withMedia bool) bool {
	return slices.ContainsFunc(f.routes, func(r *route.Route) bool {
		target := f.job.Target
		r.Describe(&target)
		_, exchange, err := f.job.Request.Translate(nil, &target)
		if err != nil {
			return false
		}
		defer exchange.Release()
		return !withMedia || !exchange.LostMedia()
	})
}
