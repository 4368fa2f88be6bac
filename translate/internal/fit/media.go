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

func mediaFeature(kind model.Kind) *loss.Feature {
	switch kind {
	case model.Image:
		return loss.Image
	case model.Audio:
		return loss.Audio
	}
	return loss.File
}

func labelMedia(d *draft) {
	for b := range model.EachMedia(d.blocks) {
		// OpenAI goes by the bytes, so its clients call every image a JPEG. Anthropic checks.
		if d.Upstream.ImageTypes != nil && !b.Remote {
			if found := sniff(b); found != "" && found != jsonbuf.Decoded(b.MediaType()) {
				b.SetMediaType(jsonbuf.Encoded(found))
				d.change(mediaFeature(b.Kind))
			}
		}
		if b.Kind == model.Image && b.Detail() == "original" && !takesVendorFields(d) {
			b.SetDetail("high")
			d.change(loss.Detail)
		}
	}
}

func refusesDetail(d *draft) bool {
	return d.rulesOut(loss.Detail) && slices.ContainsFunc(d.history(), func(b model.Block) bool {
		return b.Kind == model.Image || model.Has(b.Parts, model.Image)
	})
}

func dropDetail(d *draft) {
	for b := range model.EachMedia(d.blocks) {
		if b.Kind == model.Image && b.Detail() != "" {
			b.SetDetail("")
			d.drop(loss.Detail)
		}
	}
}

// sniff returns the type that an image's or a PDF's first bytes show, or "".
func sniff(b *model.Block) string {
	head, _ := base64.StdEncoding.DecodeString(jsonbuf.Decoded(b.Text[:min(len(b.Text), 48)])) // as far as it goes
	found := http.DetectContentType(head)
	if b.Kind == model.Image && strings.HasPrefix(found, "image/") || b.Kind == model.File && found == pdfType {
		return found
	}
	return ""
}

const (
	pdfType = "application/pdf"

	faultUnreadable = "is media that this model cannot take"
	faultRemote     = "is given by URL, which this upstream cannot fetch: send the data inline"
)

// serverFault says why this server cannot take some media, if so.
func serverFault(d *draft, b *model.Block) string {
	switch p := d.Profile; {
	case b.Kind == model.Image && !p.Images, b.Kind == model.File && !p.Files, b.Kind == model.Audio && !p.Audio:
		return faultUnreadable
	case b.Remote && !p.RemoteMedia:
		return faultRemote
	case b.Kind == model.Image && !b.Remote && len(p.ImageTypes) > 0 &&
		!slices.Contains(p.ImageTypes, jsonbuf.Decoded(b.MediaType())):
		return faultUnreadable
	}
	return ""
}

// formatFault says why no server of the target's format can take some media, if so.
func formatFault(d *draft, b *model.Block) string {
	rules, mediaType := d.Upstream, jsonbuf.Decoded(b.MediaType())
	switch {
	case b.Text == "":
		return "is an upload that only its own endpoint can resolve, or is empty"
	case b.Kind == model.Audio && loss.Audio.Toward(d.Format) != loss.Carry, b.Kind == model.File && rules.ImagesOnly:
		return faultUnreadable
	case b.Remote && (rules.ImagesOnly || b.Kind == model.File && !rules.RemoteFiles):
		return faultRemote
	case b.Remote:
	case b.Kind == model.Image && rules.ImageTypes != nil && !slices.Contains(rules.ImageTypes, mediaType),
		b.Kind == model.File && rules.OnlyPDFs && mediaType != pdfType:
		shown := strings.ToValidUTF8(mediaType[:min(len(mediaType), 100)], "?")
		return "has the media type " + shown + ", which this upstream cannot take"
	}
	if b.Role != model.User {
		return "can only be in a user's turn or a tool result"
	}
	return ""
}

func lacksMedia(d *draft) bool {
	if p := d.Profile; p.Images && p.Files && p.Audio && p.RemoteMedia && len(p.ImageTypes) == 0 {
		return false
	}
	for b := range model.EachMedia(d.history()) {
		if serverFault(d, b) != "" {
			return true
		}
	}
	return false
}

func dropLackedMedia(d *draft)        { dropMedia(d, wordsMediaLost, serverFault) }
func dropInexpressibleMedia(d *draft) { dropMedia(d, wordsMediaLost, formatFault) }

func holdsExcessMedia(d *draft) bool {
	return d.Profile.MaxMedia > 0 && model.CountMedia(d.history()).All > d.Profile.MaxMedia
}

// dropOldestMedia drops half of the limit at a time, so that most turns begin as the one before did
// and its prompt cache holds. The latest turn loses only what it must.
func dropOldestMedia(d *draft) {
	count, most := model.CountMedia(d.blocks), d.Profile.MaxMedia
	excess, batch := count.All-most, max(1, most/2)
	left := min((excess+batch-1)/batch*batch, max(excess, count.All-count.Latest))
	dropMedia(d, wordsMediaExcess, func(*draft, *model.Block) string {
		if left == 0 {
			return ""
		}
		left--
		return "is given more often than this upstream allows"
	})
}

func holdsRefusedMedia(d *draft) bool {
	if len(d.Profile.RefusedMedia) == 0 {
		return false
	}
	for b := range model.EachMedia(d.history()) {
		if refusalOf(d, b) != "" {
			return true
		}
	}
	return false
}

func dropRefusedMedia(d *draft) { dropMedia(d, wordsMediaRefused, refusalOf) }

func refusalOf(d *draft, b *model.Block) string {
	if slices.Contains(d.Profile.RefusedMedia, b.MediaHash()) {
		return "is media that this upstream has refused"
	}
	return ""
}

// dropMedia puts a note in place of each piece of media that has a fault, or one
// screenshot would fail every later turn. A conversation that has only just begun is refused instead.
func dropMedia(d *draft, note jsonbuf.Escaped, faultOf func(*draft, *model.Block) string) {
	begun := countWhile(d.Request.Blocks, notByAssistant) < len(d.Request.Blocks)
	for b, inResult := range model.EachMedia(d.blocks) {
		switch fault := faultOf(d, b); {
		case fault == "":
		case inResult || begun:
			d.drop(mediaFeature(b.Kind))
			d.Plan.LostMedia = true
			*b = model.Block{Role: b.Role, Text: note, Cache: b.Cache}
		default:
			d.refuse(d.label(mediaFeature(b.Kind)), fault)
		}
	}
}

func filesGoAsImages(d *draft) bool {
	return d.Profile.FilesAsImages && slices.ContainsFunc(d.history(), func(b model.Block) bool {
		return b.Kind == model.File || model.Has(b.Parts, model.File)
	})
}

func relabelFiles(d *draft) {
	for b := range model.EachMedia(d.blocks) {
		if b.Kind == model.File {
			b.Kind = model.Image
			b.SetDetail("") // in place of its name
			d.change(loss.File)
		}
	}
}

func needsTextResults(d *draft) bool {
	return (!d.Profile.MediaInResults || !d.passing && !d.Upstream.MediaInResults) &&
		slices.ContainsFunc(d.history(), func(b model.Block) bool { return model.HasMedia(b.Parts) })
}

// moveResultMedia takes the media out of each run of results, and puts it after them.
func moveResultMedia(d *draft) {
	for rest := d.takeHistory(); len(rest) > 0; {
		run := rest[:max(1, countWhile(rest, isResult))]
		d.blocks, rest = append(d.blocks, run...), rest[len(run):]
		for b, inResult := range model.EachMedia(run) {
			if inResult {
				d.change(mediaFeature(b.Kind))
				d.blocks = append(d.blocks, *b)
				*b = model.Block{Text: wordsMediaMoved}
			}
		}
	}
}

// captionMedia gives some text to each of the user's turns that has only media.
func captionMedia(d *draft) {
	if !d.Profile.PlainContent || !model.HasMedia(d.blocks) {
		return
	}
	for rest := d.takeHistory(); len(rest) > 0; {
		role := rest[0].Role
		run := rest[:max(1, countWhile(rest, func(b *model.Block) bool { return b.Role == role && !isResult(b) }))]
		d.blocks, rest = append(d.blocks, run...), rest[len(run):]
		if model.HasMedia(run) && !model.Has(run, model.Text) {
			d.addWords(role, wordsAttached)
		}
	}
}
