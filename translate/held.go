package translate

import (
	"net/http"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

// UnknownSize is more tokens than any model takes. It stands for input that only the upstream can see.
const UnknownSize = 1 << 26

// UnreadTokens estimates the input that EstimateTokens leaves out because it is in parts or fields that
// are not known. Only a request that is passed on as it is still has them.
func (r *Request) UnreadTokens() int { return r.state.read.UnreadTokens() }

// RefersToFiles reports whether the upstream is to read a file or a saved prompt that is not in the request.
func (r *Request) RefersToFiles() bool {
	read := &r.state.read
	return model.HasRemoteFile(read.Blocks) || read.Root.Get("prompt").Kind() == outline.Object
}

// Thread returns the message whose thread the request continues, or "". Only the upstream has that history.
func (r *Request) Thread() (previousMessageID string, err error) {
	if !r.state.inThread() {
		return "", nil
	}
	return soleText(r.state.read.Root.Get("thread"), "previous_message_id")
}

func (r *request) inThread() bool {
	_, used := r.read.Notes.Find(loss.Thread)
	return used
}

// Conversation returns the id of the conversation that the upstream is to add the request to, or "".
func (r *Request) Conversation() (id string, err error) {
	if _, used := r.state.read.Notes.Find(loss.Conversation); !used {
		return "", nil
	}
	v := r.state.read.Root.Get("conversation")
	if v.Kind() == outline.String {
		return strings.Clone(v.Name()), nil
	}
	return soleText(v, "id")
}

// soleText refuses a member that is given twice, since we and the upstream might read different ones.
func soleText(object outline.Value, name string) (string, error) {
	var found outline.Value
	for other, v := range object.Members() {
		switch {
		case !strings.EqualFold(other, name):
		case found.Kind() != 0:
			return "", (*Error)(model.Refuse(found.Path(), "is a duplicate field: it is given twice"))
		default:
			found = v
		}
	}
	return strings.Clone(found.Name()), nil
}

// ThreadNotFound is the error for a thread that does not exist, or is someone else's.
func ThreadNotFound() *Error {
	return &Error{
		Status: http.StatusNotFound, Code: model.ThreadNotFoundCode, Param: "thread",
		Message: "No thread was found for `thread.previous_message_id`: send the whole history instead.",
	}
}
