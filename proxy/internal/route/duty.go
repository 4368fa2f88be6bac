package route

import (
	"slices"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/translate"
)

// OnDuty keeps those of a model's routes that are for this kind of request, in place.
// So an outage never moves a conversation to a model that was named only for images or searches.
func OnDuty(routes []*Route, request *translate.Request) []*Route {
	has := func(duty config.Duty) bool {
		return slices.ContainsFunc(routes, func(r *Route) bool { return r.Target.Duty == duty })
	}
	duty := config.General
	switch {
	case has(config.Search) && request.IsWebSearch():
		duty = config.Search
	case has(config.Vision) && request.HoldsImages():
		duty = config.Vision
	}
	return slices.DeleteFunc(routes, func(r *Route) bool { return r.Target.Duty != duty })
}
