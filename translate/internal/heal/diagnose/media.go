package diagnose

import (
	"github.com/triglot-proxy/triglot/translate/internal/heal/concession"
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

// guessMedia is for words that may be about one piece of media, and not about the model.
func guessMedia(r *reading) {
	if r.match(notAString) {
		r.suggest(Guess, concession.PlainContent, concession.NoNulls, concession.NoFiles, concession.NoImages)
	}
	if r.match(imageWord) {
		r.suggest(Guess, concession.CommonImages, concession.NoRemoteMedia, concession.TextResults, concession.NoImages)
	}
	if r.match(fileWord) {
		r.suggest(Guess, concession.NoFiles)
	}
	if r.match(audioWord) {
		r.suggest(Guess, concession.NoAudio)
	}
}
