// Package profile says what a model, or the server in front of it, takes.
//
// The facts are data, in profiles.yaml. A Profile is the defaults, overlaid by
// a server dialect, overlaid by every model rule that matches. Decoding more
// YAML onto the value overrides any of it.
package profile

import "slices"

// Profile describes one model on one kind of server. Treat it as immutable once
// it is in use. profiles.yaml explains each field beside its default.
type Profile struct {
	// Dialect is empty for an unknown server.
	Dialect string `yaml:"-"`
	// Confirmed is what an unknown server's refusals have borne out.
	Confirmed Facts `yaml:"-"`
	// RefusedMedia are hashes of single images and files that the server has refused.
	RefusedMedia []uint64 `yaml:"-"`

	KeyHeader       string `yaml:"key_header"`
	AskServer       bool   `yaml:"ask_server"`
	PassThrough     bool   `yaml:"pass_through"`
	SparseResponses bool   `yaml:"sparse_responses"`
	StreamOnly      bool   `yaml:"stream_only"`
	WholeOnly       bool   `yaml:"whole_only"`
	RepeatsPrefill  bool   `yaml:"repeats_prefill"`
	StreamUsage     bool   `yaml:"stream_usage"`
	StoresResponses bool   `yaml:"stores_responses"`
	Threads         bool   `yaml:"threads"`
	CountsTokens    bool   `yaml:"counts_tokens"`
	Compacts        bool   `yaml:"compacts"`
	AutoCache       bool   `yaml:"auto_cache"`
	CachesOnRequest bool   `yaml:"caches_on_request"`
	CacheMarks      bool   `yaml:"cache_marks"`
	SelfHosted      bool   `yaml:"self_hosted"`

	LimitField    LimitField `yaml:"limit_field"`
	MaxOutput     int        `yaml:"max_output"`
	DefaultOutput int        `yaml:"default_output"`
	NeedsLimit    bool       `yaml:"needs_limit"`
	ContextWindow int        `yaml:"context_window"`

	OpenAIFields bool              `yaml:"openai_fields"`
	Omit         []string          `yaml:"omit"`
	Rename       map[string]string `yaml:"rename"`
	TopK         bool              `yaml:"top_k"`
	Sampling     Sampling          `yaml:"sampling"`

	OneSamplingControl bool     `yaml:"one_sampling_control"`
	OmitBetas          []string `yaml:"omit_betas"`

	DeveloperRole bool    `yaml:"developer_role"`
	LateSystem    bool    `yaml:"late_system"`
	UserAfterTool bool    `yaml:"user_after_tool"`
	Prefill       Prefill `yaml:"prefill"`
	SystemRole    bool    `yaml:"system_role"`
	NeedsSystem   bool    `yaml:"needs_system"`
	UserAtEnds    bool    `yaml:"user_at_ends"`
	PlainContent  bool    `yaml:"plain_content"`
	NullContent   bool    `yaml:"null_content"`

	Images      bool `yaml:"images"`
	Files       bool `yaml:"files"`
	RemoteMedia bool `yaml:"remote_media"`
	Audio       bool `yaml:"audio"`

	ImageTypes     []string `yaml:"image_types"`
	MaxMedia       int      `yaml:"max_media"`
	FilesAsImages  bool     `yaml:"files_as_images"`
	MediaInResults bool     `yaml:"media_in_results"`

	Tools               bool `yaml:"tools"`
	Functions           bool `yaml:"functions"`
	AgentTools          bool `yaml:"agent_tools"`
	WebSearch           bool `yaml:"web_search"`
	ForcedTools         bool `yaml:"forced_tools"`
	NamedToolChoice     bool `yaml:"named_tool_choice"`
	ForcedWithReasoning bool `yaml:"forced_with_reasoning"`
	ToolsWithReasoning  bool `yaml:"tools_with_reasoning"`
	ShortCallIDs        bool `yaml:"short_call_ids"`
	ShortDescriptions   bool `yaml:"short_descriptions"`
	OneCallPerTurn      bool `yaml:"one_call_per_turn"`
	NamedResults        bool `yaml:"named_results"`
	PlainToolNames      bool `yaml:"plain_tool_names"`

	JSONMode        bool `yaml:"json_mode"`
	JSONSchema      bool `yaml:"json_schema"`
	JSONWithTools   bool `yaml:"json_with_tools"`
	NarrowSchemas   bool `yaml:"narrow_schemas"`
	ExplicitSchemas bool `yaml:"explicit_schemas"`

	Schemas          Schemas  `yaml:"schemas"`
	ToolSchemas      Schemas  `yaml:"tool_schemas"`
	ToolSchemaKeep   []string `yaml:"tool_schema_keep"`
	ToolSchemaOmit   []string `yaml:"tool_schema_omit"`
	PortablePatterns bool     `yaml:"portable_patterns"`

	Reasons             bool             `yaml:"reasons"`
	Efforts             []Effort         `yaml:"efforts"`
	Thinking            Thinking         `yaml:"thinking"`
	ReasoningOff        bool             `yaml:"reasoning_off"`
	EffortWithBudget    bool             `yaml:"effort_with_budget"`
	ReasoningControl    ReasoningControl `yaml:"reasoning_control"`
	ReasoningField      ReasoningField   `yaml:"reasoning_field"`
	ReasoningRequired   bool             `yaml:"reasoning_required"`
	ReasoningFiller     string           `yaml:"reasoning_filler"`
	UsageOmitsReasoning bool             `yaml:"usage_omits_reasoning"`
	ThoughtSignatures   bool             `yaml:"thought_signatures"`
	ChecksSignatures    bool             `yaml:"checks_signatures"`
	ReplayReasoning     bool             `yaml:"replay_reasoning"`
}

// AgentWindow is the context window that a server is asked for where nobody has named one.
// Ollama's docs advise as much for coding agents, whose first request alone takes a quarter of it.
const AgentWindow = 64 << 10

// Facts is a set of the things that a profile only assumes of an unknown server.
type Facts uint8

// What is assumed, by the fields that say it.
const (
	FactDeveloperRole Facts = 1 << iota
	FactLateSystem
	FactAgentTools
	FactThinking
	FactSampling
	FactEfforts
	FactForcing
)

// Known reports whether the server's dialect is.
func (p *Profile) Known() bool { return p.Dialect != "" }

// Sure reports whether the profile is to be believed about a fact. Until then,
// the server is trusted to take whatever a client of its own format sends.
func (p *Profile) Sure(fact Facts) bool { return p.Known() || p.Confirmed&fact != 0 }

// Omits reports whether the parameter must not be sent. A nested one is
// written with dots, as "reasoning.summary".
func (p *Profile) Omits(parameter string) bool { return slices.Contains(p.Omit, parameter) }

// AsksForUsage reports whether a chat server may be asked for a stream's usage.
func (p *Profile) AsksForUsage() bool { return p.StreamUsage && !p.Omits("stream_options") }
