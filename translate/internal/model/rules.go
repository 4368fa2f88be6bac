package model

import "github.com/triglot-proxy/triglot/translate/profile"

// Rules are the traits of a wire format itself, on any server. They let shared
// code serve every format without naming one. A format has ClientRules if
// clients speak it, and UpstreamRules if servers do.

// ClientRules say what a format's clients mean, and what they can be sent.
type ClientRules struct {
	CallIDRules
	ReplyRules

	DefaultLimit   int  // what a client that gives no limit, and wants no reasoning, is taken to mean
	Prefills       bool // a final assistant turn is one to continue, and the reply does not repeat it
	MayPrefill     bool // a final assistant turn is left to a server that continues one unasked
	NeedsPrefill   bool // such a turn is their one way to steer a reply, so where it cannot be sent it is asked for
	HoldsReasoning bool // they hand opaque state back
}

// UpstreamRules say what a format's servers take.
type UpstreamRules struct {
	CallIDRules
	SettingRules
	ReasoningRules
	ToolRules
	TurnRules
	MediaRules
}

// CallIDRules say which ids a call may have.
type CallIDRules struct {
	MaxCallID       int
	VendorCallIDMax bool // only the vendor's own servers enforce MaxCallID
	PlainCallIDs    bool // letters, digits, '_' and '-' only
	UniqueCallIDs   bool // in the whole conversation, and not only in a turn
}

// SettingRules are about top-level fields.
type SettingRules struct {
	LimitField       string
	LimitFieldVaries bool // servers differ on the limit's name, so the profile's limit_field applies
	MinLimit         int
	NeedsLimit       bool

	MaxStops           int
	MaxTemperature     float64
	OneSamplingControl bool // temperature or top_p, not both
	TopK               bool // every server takes it

	VendorFields bool // the vendor's later additions go only where the profile has openai_fields
	AsksForUsage bool // a stream has usage only on request
	RichReplies  bool // replies repeat the settings and number their events, unless the profile has sparse_responses
	JSONMode     bool // has a mode for any JSON
	CacheMarks   bool
}

// ReasoningRules are about asking for reasoning, and handing it back.
type ReasoningRules struct {
	EffortField   string // the level's own field, if it can be left out while reasoning stays on
	MaxEffort     profile.Effort
	Budgets       bool // it can be asked for by a budget, which must be below the limit
	DefaultEffort bool // it can be asked for at the model's own level
	BarsSampling  bool // no sampling control goes beside it
	MayBarTools   bool // the profile's tools_with_reasoning applies

	SealedReasoning   bool // past reasoning goes back only with its state, which servers check
	UnsignedReasoning bool // ...except to a server that gave it none
	CallsNeedReasons  bool // the profile's reasoning_required and thought_signatures apply
}

// ToolRules are about tools and their schemas.
type ToolRules struct {
	MaxToolName     int
	FreeformTools   bool
	WebSearch       bool
	PlainRoots      bool // a tool's schema has no oneOf, anyOf or allOf at its root
	StrictSubset    bool // a strict schema is closed and requires every property
	ParsesArguments bool // servers other than the vendor's parse a past call's arguments
	NoToolChoice    bool // calls can be neither forced, forbidden nor limited to one
	ErrorResults    bool // a result can be marked as failed
}

// TurnRules are about the order of turns.
type TurnRules struct {
	// StrictTurns: a user's turn comes first and last, a system turn only
	// between a user's and the assistant's, and no text or stop sequence is blank.
	StrictTurns  bool
	SystemField  bool // the opening instructions are one field, however many they are
	Prefills     bool // a final assistant turn is continued
	PrefillFlags bool // some servers continue one, if asked as the profile's prefill says
}

// MediaRules are about images and files.
type MediaRules struct {
	MediaInResults bool
	RemoteFiles    bool
	ImageTypes     []string // nil is any
	ImagesOnly     bool     // it has no place for a file or a URL
	OnlyPDFs       bool
}
