package translate

import (
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

var vocabularies = func() (all []*model.Vocabulary) {
	for _, c := range codecs {
		if c.Client != nil && c.Client.Vocabulary != nil {
			all = append(all, c.Client.Vocabulary)
		}
	}
	return all
}()

// readRequest reads a body as the client's format. One that has another format's
// history instead of its own, as Cursor sends, is read as that format.
func readRequest(r *model.Reader, client wire.Format, op Operation, root outline.Value) *model.Error {
	err := readAs(r, client, op, root)
	own := loss.History.NameIn(client).Text
	if err == nil || err.Param != own || root.Get(own).Given() || codecs[client].Client.Vocabulary == nil {
		return err
	}
	for _, other := range vocabularies {
		if history := loss.History.NameIn(other.Format).Text; !root.Get(history).Empty() {
			r.Reset()
			err = readAs(r, other.Format, op, root)
			r.Source, r.Store = client, false
			r.Choices = min(r.Choices, 1) // the client's own replies hold no more, so more stay refused
			r.NoteIrregular("", history)
			break
		}
	}
	return err
}

func readAs(r *model.Reader, format wire.Format, op Operation, root outline.Value) *model.Error {
	r.Source, r.Operation, r.Root, r.Limit = format, op, root, model.NoLimit
	if err := r.CheckFields(); err != nil {
		return err
	}
	return codecs[format].Client.ReadRequest(r)
}
