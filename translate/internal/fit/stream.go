package fit

import (
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

const streamOptions = "stream_options"

func streams(d *draft) bool {
	r, p := d.Request, d.Profile
	// Cutting a repeated prefill off would also cut a model that says the same words again.
	wouldRepeat := p.RepeatsPrefill && r.Prefill && d.Client.Prefills
	return d.prompt.Operation == wire.Generate && (r.Stream || p.StreamOnly || wouldRepeat) && !p.WholeOnly
}

func repliesAreSparse(d *draft) bool { return d.Profile.SparseResponses && d.Upstream.RichReplies }

func chooseStream(d *draft) {
	d.prompt.Stream = streams(d)
	if d.Request.IncludeUsage && d.Upstream.AsksForUsage && d.omits(loss.StreamOptions) {
		d.drop(loss.StreamOptions)
	}
}

// editStream asks for a stream where the server has nothing else, and for its usage.
func editStream(d *draft) {
	r := d.Request
	if r.Operation != wire.Generate {
		return
	}
	if streams(d) != r.Stream {
		d.patch.Set(r.Root, "stream", d.arena.KeepRaw(d.arena.Buf.Bool(streams(d))))
	}
	switch given := r.Root.Get(streamOptions); {
	case given.Kind() != 0 && (d.Profile.WholeOnly || d.Upstream.AsksForUsage && !d.Profile.StreamUsage):
		d.patch.RemoveMember(given)
	case streams(d) && d.Upstream.AsksForUsage && !r.IncludeUsage && d.Profile.AsksForUsage():
		d.patch.Set(r.Root, streamOptions, withUsage(d, given))
		d.askedUsage = true
	}
}

// withUsage returns the client's stream options, asking for usage.
func withUsage(d *draft, given outline.Value) jsonbuf.Raw {
	options := d.arena.Buf.Add("{")
	for name, v := range given.Members() {
		if name != "include_usage" && !d.Profile.Omits(streamOptions+"."+name) {
			options = options.Key(v.Key().Text()).Raw(v.Raw())
		}
	}
	return d.arena.KeepRaw(options.Key("include_usage").Bool(true).Add("}"))
}
