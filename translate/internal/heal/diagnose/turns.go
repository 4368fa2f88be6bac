package diagnose

import (
	"github.com/triglot-proxy/triglot/translate/internal/heal/concession"
)

var (
	noSystemRole = pattern(`system (role|messages?|prompts?|instructions?) (is |are )?not (supported|enabled|allowed)`,
		`developer instruction is not enabled`, `not support 'system'`)
	needsSystem = pattern(`(instructions|system (prompt|message))\W* (is|are) required`)
	lateSystem  = pattern(`\bsystem\b.*\b(role|beginning|first)\b`, `\brole\b.*\bsystem\b`)
	disorder    = pattern(`must alternate`, `role 'user' after role`, `(last|first|final) (role|message|turn)`,
		`(start|begin|end) with a user`)
	badCallID    = pattern(`(tool.call|tool_use|call).id`, `item with id`)
	emptyContent = pattern(`content.*(is empty|not be empty|non-empty|blank)`)
	nullContent  = pattern(`content.*(null|<nil>|nonetype|none is not)`)
)

func readTurns(r *reading) {
	switch {
	case r.match(noSystemRole):
		r.suggest(Always, concession.NoDeveloper, concession.NoLateSystem, concession.NoSystemRole)
	case r.match(needsSystem):
		r.suggest(Always, concession.SomeSystemPrompt)
	case r.names("developer"):
		r.suggest(Always, concession.NoDeveloper)
	case r.match(disorder):
		r.suggest(Always, concession.NoLateSystem, concession.Alternation, concession.PlainContent)
	case r.match(lateSystem):
		r.suggest(Always, concession.NoLateSystem, concession.PlainContent)
	case r.match(badCallID):
		r.suggest(Guess, concession.PlainContent, concession.ShortCallIDs)
	case r.match(emptyContent):
		r.suggest(Guess, concession.Nulls, concession.PlainContent)
	case r.match(nullContent):
		r.suggest(Guess, concession.NoNulls)
	}
}

var (
	needsStream = pattern(`non-stream`, `only supports? stream`, `stream\W* must be (set to )?true`,
		`streaming is required`)
	noStream = pattern(`verified to stream`, `(n't|not) support\w* (\w+ )?stream(ing)?\b`,
		`\bstream(ing)?\b.*(not support|unsupported|cannot)`, `unsupported.*'stream'`)
)

func readStream(r *reading) {
	switch {
	case r.match(needsStream):
		r.suggest(Always, concession.Stream)
	case r.match(noStream) && !r.names("stream_options"):
		r.suggest(Always, concession.WholeReply)
	}
}
