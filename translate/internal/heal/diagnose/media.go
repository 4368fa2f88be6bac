package diagnose

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/heal/concession"
	"github.com/triglot-proxy/triglot/translate/internal/model"
	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

var (
	noImages = pattern(`not a (multi-?modal|vision|vlm)`, `multi-?modal processing is not enabled`,
		`(n't|not|that) support (image input|images?( content)?(\.|$)|vision|multi-?modal)`,
		`(image( input)?s?|vision) (is|are) not (supported|enabled)`,
		`unknown variant .image_url`, `image_url is only supported by`)
	noFiles = pattern("unknown variant .(file|document|input_file)", `part type: file\b`, `invalid value: 'file'`,
		`(n't|not|that) support (file|pdf|document)`)
	noURLs = pattern(`urls? (is|are) not (\w+ )?supported`, `use base64`, `must be a base64`)
	// mediaInResult is said of a tool's result that holds more than text.
	mediaInResult = pattern(`output of tool call should be`, `only allowed for messages with role 'user'`)
	notAString    = pattern(`content\W* (must|should) be a (valid )?string`, `content\W.*expected (a )?string`)

	// mediaLimit is a number that bounds something, and is no size.
	mediaLimit = pattern(`(?:at most|up to|more than|maximum|limit)[a-z :]{1,30}(\d+)(?: image|[^\w ]|$)`)

	imageWord = pattern(`\b(images?|image_url|input_image|vision|multi-?modal)\b`)
	fileWord  = pattern(`\b(pdfs?|file_data|input_file|document)\b`)
	audioWord = pattern(`\b(input_)?audio\b`)
)

func readMedia(r *reading) {
	switch {
	case r.match(mediaInResult):
		r.suggest(Always, concession.TextResults)
	case r.match(noURLs):
		r.suggest(Always, concession.NoRemoteMedia)
	case r.match(noImages):
		r.suggest(Always, concession.NoImages)
	case r.match(noFiles):
		r.suggest(Always, concession.NoFiles)
	}
}

// guessSize is for a body that is too large, whatever the words. Media are most of such a body.
// That the newest had to go too says nothing about the next.
func guessSize(r *reading) {
	if r.Error.Status == http.StatusRequestEntityTooLarge && r.media.All > 0 {
		r.suggest(Guess, r.fewerMedia())
		r.suggest(GuessOnce, concession.NoFiles, concession.NoAudio, concession.NoImages)
	}
}

func (r *reading) fewerMedia() concession.Concession {
	return concession.FewerMedia(r.media, r.Profile.MaxMedia)
}

func (r *reading) statedMediaLimit() []concession.Concession {
	if match := mediaLimit().FindStringSubmatch(r.text); match != nil {
		if most, _ := strconv.Atoi(match[1]); 0 < most && most < r.media.All {
			return []concession.Concession{concession.MediaLimit(most)}
		}
	}
	return nil
}

// guessMedia is for words that may be about one piece of media, and not about the model.
func guessMedia(r *reading) {
	if r.match(notAString) {
		r.suggest(Guess, concession.PlainContent, concession.NoNulls, concession.NoFiles, concession.NoImages)
	}
	if r.match(imageWord) {
		r.suggest(Guess, r.statedMediaLimit()...)
		r.suggest(Guess, concession.CommonImages)
		r.suggest(Guess, r.pieceAtPath()...)
		r.suggest(Guess, concession.NoRemoteMedia, concession.TextResults)
		r.suggestLess(concession.NoImages)
	}
	if r.match(fileWord) {
		r.suggest(Guess, r.pieceAtPath()...)
		r.suggestLess(concession.NoFiles)
	}
	if r.match(audioWord) {
		r.suggestLess(concession.NoAudio)
	}
}

// suggestLess gives up the oldest media, then the latest, and only then all of a kind.
func (r *reading) suggestLess(none concession.Concession) {
	r.suggest(Guess, r.fewerMedia())
	latest, scope := concession.WithoutLatestMedia(r.History, r.Profile), Guess
	if len(latest) > 1 {
		scope = Among
	}
	r.suggest(scope, latest...)
	r.suggest(Guess, none)
}

// pieceAtPath leaves out the media that a refusal points to. If it has done so before, it may point to each in turn.
func (r *reading) pieceAtPath() []concession.Concession {
	path := innerPath().FindString(r.text)
	if path == "" || r.Repeated {
		return nil
	}
	named, _ := follow(r.Sent, path)
	data := longestText(named) // perhaps in a data URL
	for media := range model.EachMedia(r.History) {
		if media.Text != "" && strings.HasSuffix(data, string(media.Text)) {
			return []concession.Concession{concession.WithoutPiece(media)}
		}
	}
	return nil
}

func longestText(v outline.Value) string {
	longest := string(v.Text())
	consider := func(inner outline.Value) {
		if text := longestText(inner); len(text) > len(longest) {
			longest = text
		}
	}
	for _, member := range v.Members() {
		consider(member)
	}
	for element := range v.Elements() {
		consider(element)
	}
	return longest
}
