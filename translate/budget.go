package translate

import (
	"net/http"

	"github.com/triglot-proxy/triglot/translate/internal/allowance"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

// Budget is memory that many requests share. A Request reserves from it, before
// it builds them, all that it needs beyond its body and one translation of the
// same size. Its Release returns nothing: what is still reserved then is the caller's to free.
type Budget interface {
	// Reserve sets bytes aside, or reports that there is no room.
	Reserve(bytes int) bool
	// Return gives back some of what was reserved.
	Return(bytes int)
}

// NoRoomCode is the Code of the error for a request that its Budget has no room for.
const NoRoomCode = "no_room"

// refuseOverrun is deferred by whatever spends from an allowance. It sets err if that ran out.
func refuseOverrun(err **model.Error) {
	cause := recover()
	switch overrun, ok := cause.(allowance.Overrun); {
	case cause == nil:
	case !ok:
		panic(cause)
	case overrun.Limit == "":
		*err = &model.Error{
			Status: http.StatusServiceUnavailable, Code: NoRoomCode, Message: "there is no room for the request now",
		}
	default:
		*err = &model.Error{
			Status: http.StatusRequestEntityTooLarge, Code: "request_too_large",
			Message: "The request is too large to translate: " + overrun.Limit + ". It has very many small values, " +
				"or something long that has to be repeated, such as a referenced item or a namespace's name.",
		}
	}
}
