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

func fallbackAfter(current *route.Route, job *Job) fallback {
	routes := job.Plan.Routes
	return fallback{job, routes[slices.Index(routes, current)+1:]}
}

// takesRequest reports whether any of the routes could be sent the request. A slow answer is better than none.
func (f fallback) takesRequest() bool {
	return slices.ContainsFunc(f.routes, func(r *route.Route) bool {
		target := f.job.Target
		r.Describe(&target)
		_, exchange, err := f.job.Request.Translate(nil, &target)
		if err == nil {
			exchange.Release()
		}
		return err == nil
	})
}
