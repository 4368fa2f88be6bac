package filter

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/event"
	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
	"github.com/triglot-proxy/triglot/translate/internal/model"
)

type tagPair struct {
	open, close string
	// prompted tags are also what applications ask a model to write, and then read.
	prompted bool
}

var thinkTags = []tagPair{
	{"<think>", "</think>", false}, // DeepSeek, Qwen, GLM, MiniMax
	{"<seed:think>", "</seed:think>", false},
	{"<mm:think>", "</mm:think>", false},
	{"◁think▷", "◁/think▷", false}, // Kimi
	{"[THINK]", "[/THINK]", false}, // Magistral
	{"<|begin_of_thought|>", "<|end_of_thought|>", false},
	{"<|START_THINKING|>", "<|END_THINKING|>", false}, // Command
	{"<|channel>thought", "<channel|>", false},        // Gemma 4
	{"<thought>", "</thought>", true},                 // Gemini, EXAONE
	{"<thinking>", "</thinking>", true},
	{"<reasoning>", "</reasoning>", true}, // gpt-oss on Bedrock
}

// AsksForTags reports whether a request's instructions speak of tags that could be taken for reasoning.
func AsksForTags(blocks []model.Block) bool {
	for i := 0; i < len(blocks) && blocks[i].Role.Instructs(); i++ {
		for _, bracket := range [...]string{"<", `\u003c`} {
			for _, rest, found := strings.Cut(string(blocks[i].Text), bracket); found; {
				for _, pair := range thinkTags {
					if pair.prompted && strings.HasPrefix(rest, pair.open[1:len(pair.open)-1]) {
						return true
					}
				}
				_, rest, found = strings.Cut(rest, bracket)
			}
		}
	}
	return false
}

// think turns the tagged reasoning that a reply's text opens with into a block
// of its own. Where the tags are to stay, it only sets that text aside, so that
// no later filter takes a thought for a call.
type think struct {
	event.Sink
	status    *event.Status
	keepAll   bool
	keepAsked bool // those tags that are prompted

	phase   thinkPhase
	out     prose
	held    jsonbuf.Buf // the text's opening; then the tags as they came, for the seal
	kind    model.Kind  // of the block that the reasoning goes in
	closing [1]string
	watcher watcher
}

type thinkPhase uint8

const (
	beforeText thinkPhase = iota
	atOpening
	inTags
	afterTags // only white space has followed them
	inAnswer  // the rest of the block that had them
	pastText
)

func (f *think) holding() bool {
	return f.phase == atOpening && len(f.held) > 0 || len(f.watcher.tail) > 0
}

func (f *think) Start(b event.Block) {
	if f.phase == beforeText && b.Kind == model.Text {
		f.phase, f.out = atOpening, prose{out: f.Sink, offset: b.Offset}
		return
	}
	f.Sink.Start(b)
}

func (f *think) Delta(text jsonbuf.Escaped) {
	switch f.phase {
	case beforeText, pastText:
		f.Sink.Delta(text)
	case atOpening:
		f.open(text)
	case inTags:
		f.reason(text)
	case afterTags:
		f.leave(text)
	case inAnswer:
		f.out.write(model.Text, text)
	}
}

// maxOpening is more than any tag, and the white space that models put before one.
const maxOpening = 256

func (f *think) open(text jsonbuf.Escaped) {
	if len(f.held) > 0 || mayOpenTag(text) {
		if f.takeOpening(text) {
			return
		}
		text = f.held.AsEscaped()
	}
	f.phase = inAnswer
	f.out.write(model.Text, text)
}

func mayOpenTag(text jsonbuf.Escaped) bool {
	first := strings.TrimLeft(string(text), " ")
	return first == "" || strings.IndexByte("<[\\\xe2", first[0]) >= 0
}

// takeOpening holds more of the text's opening, and reports whether that is a tag or may become one.
func (f *think) takeOpening(text jsonbuf.Escaped) bool {
	f.held = f.held.Add(text)
	f.watcher.safe = f.watcher.safe[:0].Unescape(f.held.AsEscaped())
	plain := strings.TrimLeft(jsonbuf.View(f.watcher.safe), space)
	for _, pair := range thinkTags {
		if rest, opens := strings.CutPrefix(plain, pair.open); opens {
			f.enter(pair, strings.Clone(rest))
			return true
		}
		if strings.HasPrefix(pair.open, plain) && len(f.held) < maxOpening {
			return true
		}
	}
	return false
}

func (f *think) enter(pair tagPair, rest string) {
	opening := f.watcher.safe[:len(f.watcher.safe)-len(rest)]
	f.phase, f.closing[0], f.held = inTags, pair.close, f.held[:0].Escape(jsonbuf.View(opening))
	if f.keepAll || f.keepAsked && pair.prompted {
		f.kind = model.Text
		f.out.startAside()
		f.out.write(model.Text, f.held.AsEscaped())
	} else {
		f.kind, f.held = model.Reasoning, f.held.Add(model.TaggedTextMark)
		f.status.Mend("reasoning_tags")
		f.out.start(model.Reasoning)
	}
	f.reason(jsonbuf.Encoded(rest))
}

func (f *think) reason(text jsonbuf.Escaped) {
	thought, closing := f.watcher.feed(text, f.closing[:])
	f.out.write(f.kind, thought)
	switch {
	case closing == "":
	case f.kind == model.Text:
		f.out.write(model.Text, jsonbuf.Encoded(closing))
		f.out.stop(event.End{})
		f.phase = inAnswer
		f.out.write(model.Text, f.watcher.flush())
	default:
		f.phase, f.held = afterTags, f.held.Escape(closing)
		f.leave(f.watcher.flush())
	}
}

// leave keeps the white space after the tags with them, since it is no part of the answer.
func (f *think) leave(text jsonbuf.Escaped) {
	plain := jsonbuf.Decoded(text)
	answer := strings.TrimLeft(plain, space)
	f.held = f.held.Escape(plain[:len(plain)-len(answer)])
	f.status.Bound(len(f.held))
	if answer != "" {
		f.seal()
		f.phase = inAnswer
		f.out.write(model.Text, jsonbuf.Encoded(answer))
	}
}

func (f *think) seal() {
	f.out.stop(event.End{Seal: model.Envelope{Kind: model.SealTagged, State: f.held.AsEscaped()}})
}

func (f *think) Stop(end event.End) {
	switch f.phase {
	case beforeText, pastText:
		f.Sink.Stop(end)
		return
	case atOpening:
		f.out.write(model.Text, f.held.AsEscaped())
	case inTags:
		f.out.write(f.kind, f.watcher.flush())
	}
	if f.out.kind == model.Reasoning {
		f.seal()
	}
	f.out.stop(end)
	f.phase = pastText
}

func (f *think) Annotate(a event.Annotation) {
	if f.phase == atOpening && a.Logprobs != "" { // they belong to the text as it was written
		f.phase = inAnswer
		f.out.annotate(a)
		f.out.write(model.Text, f.held.AsEscaped())
		return
	}
	f.Sink.Annotate(a)
}
