package fit

import (
	"encoding/base64"
	"net/http"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/loss"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

func (f *Fitter) stageMedia(b model.Block) {
	fault := f.fitMedia(&b)
	if fault == "" && b.Role != model.User {
		fault = "can only be in a user's turn or a tool result"
	}
	if fault != "" {
		f.refuse(f.label(mediaRule(b.Kind)), fault)
	}
	f.staged = append(f.staged, b)
}

func mediaRule(kind model.Kind) *loss.Feature {
	switch kind {
	case model.Image:
		return loss.Image
	case model.Audio:
		return loss.Audio
	}
	return loss.File
}

// fitMedia labels a block as the target needs, and says why it cannot be taken, if so.
func (f *Fitter) fitMedia(b *model.Block) (fault string) {
	// OpenAI goes by the bytes, so its clients call every image a JPEG. Anthropic checks.
	if f.Upstream.ImageTypes != nil && !b.Remote {
		if found := sniff(b); found != "" && found != jsonbuf.Decoded(b.Extra) {
			b.Extra = jsonbuf.Encoded(found)
			f.change(mediaRule(b.Kind))
		}
	}
	if b.Kind == model.Image && b.Name == "original" && f.Upstream.VendorFields && !f.Profile.OpenAIFields {
		b.Name = "high"
		f.change(loss.Detail)
	}
	return f.mediaFault(b)
}

// sniff returns the type that an image's or a PDF's first bytes show, or "".
func sniff(b *model.Block) string {
	head, _ := base64.StdEncoding.DecodeString(jsonbuf.Decoded(b.Text[:min(len(b.Text), 48)])) // as far as it goes
	found := http.DetectContentType(head)
	if b.Kind == model.Image && strings.HasPrefix(found, "image/") || b.Kind == model.File && found == "application/pdf" {
		return found
	}
	return ""
}

func (f *Fitter) lacksMedia(kind model.Kind) bool {
	return kind == model.Image && !f.Profile.Images || kind == model.File && !f.Profile.Files
}

func (f *Fitter) mediaFault(b *model.Block) string {
	mediaType := jsonbuf.Decoded(b.Extra)
	switch {
	case b.Text == "":
		return "is an upload that only its own endpoint can resolve, or is empty"
	case f.lacksMedia(b.Kind), b.Kind == model.Audio && loss.Audio.Toward(f.Format) != loss.Carry:
		return "is media that this model cannot take"
	case b.Remote && (!f.Profile.RemoteMedia || b.Kind == model.File && !f.Upstream.RemoteFiles):
		return "is given by URL, which this upstream cannot fetch: send the data inline"
	case b.Remote:
		return ""
	case b.Kind == model.Image && f.Upstream.ImageTypes != nil && !slices.Contains(f.Upstream.ImageTypes, mediaType),
		b.Kind == model.File && f.Upstream.OnlyPDFs && mediaType != "application/pdf":
		return "has the media type " + strings.ToValidUTF8(mediaType[:min(len(mediaType), 100)], "?") + ", which this upstream cannot take"
	}
	return ""
}
