package backend

import "github.com/triglot-proxy/triglot/proxy/internal/fault"

// An Adapter serves a format through an API that is not that format's own, as some clouds have.
type Adapter interface {
	// Adapt may change the request's Path, Header and Body. It comes before the Authorizer.
	Adapt(r *Request) *fault.Failure
	// Status returns what a reply's status would have been from the format's own API.
	Status(sent *Request, status int) int
}
