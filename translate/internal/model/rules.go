package model

import "github.com/triglot-proxy/triglot/translate/profile"

// Rules are the traits of a wire format itself, on any server. They let shared
// code serve every format without naming one.
type Rules struct {
	LimitField   string
	MinLimit     int
	NeedsLimit   bool
	DefaultLimit int // what a client that gives no limit, and wants no reasoning, is taken to mean

	MaxStops           int
	MaxTemperature     float64
	OneSamplingControl bool // temperature or top_p, not both
	Dialects           bool // its servers vary, so the profile's chat-only fields apply
	AsksForUsage       bool // a stream has usage only on request

	MaxEffort      profile.Effort
	ThinkingBlocks bool // reasoning is asked for by budget or as adaptive thinking
	HoldsReasoning bool // its clients hand opaque state back, and its servers check it

	MaxCallID     int
	PlainCallIDs  bool // letters, digits, '_' and '-' only
	UniqueCallIDs bool
	MaxToolName   int
	FreeformTools bool
	FreeformCalls bool // its replies can hold a call of one
	WebSearch     bool
	PlainRoots    bool // a tool's schema has no oneOf, anyOf or allOf at its root
	StrictSubset  bool // a strict schema is closed and requires every property
	JSONMode      bool // has a mode for any JSON

	// StrictTurns: a user's turn comes first and last, a system turn only
	// between a user's and the assistant's, and no text or stop sequence is blank.
	StrictTurns bool
	Prefills    bool

	ErrorResults   bool
	MediaInResults bool
	RemoteFiles    bool
	ImageTypes     []string // nil is any
	OnlyPDFs       bool
	Compactions    bool // its replies can hold a compacted history
	CacheMarks     bool
}
