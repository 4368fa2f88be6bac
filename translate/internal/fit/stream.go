package fit

import (
	"github.com/tidwall/sjson"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

const streamOptions = "stream_options"

func streams(d *draft) bool {
	return d.prompt.Operation == wire.Generate && (d.Request.Stream || d.Profile.StreamOnly)
}

func chooseStream(d *draft) { d.prompt.Stream = streams(d) }

// editStream asks for a stream where the server has nothing else, and for its usage.
func editStream(d *draft) {
	r := d.Request
	if streams(d) && !r.Stream {
		d.patch.Set(r.Root, "stream", "true")
	}
	if !d.Upstream.AsksForUsage {
		return
	}
	given := r.Root.Get(streamOptions)
	switch {
	case !d.Profile.StreamUsage && given.Kind() != 0:
		d.patch.RemoveMember(given)
	case streams(d) && !r.IncludeUsage && d.Profile.AsksForUsage():
		options := `{"include_usage":true}`
		if !given.Empty() {
			options, _ = sjson.SetRaw(string(given.Raw()), "include_usage", "true") // fails only on a bad path
		}
		d.patch.Set(r.Root, streamOptions, jsonbuf.Raw(options))
		d.askedUsage = true
	}
}
