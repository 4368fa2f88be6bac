// Package protocol is the one table of what differs among the formats over HTTP.
// What differs in their bodies is package translate's business.
package protocol

import (
	"strconv"
	"strings"
	"time"

	"github.com/triglot-proxy/triglot/proxy/internal/header"
	"github.com/triglot-proxy/triglot/proxy/internal/modellist"
	"github.com/triglot-proxy/triglot/translate"
)

// A ClientHalf says how a format's clients are answered.
type ClientHalf struct {
	// Marker is a header that only these clients send. It tells them apart on the endpoints that formats share.
	Marker          string
	RequestIDHeader string // sent beside X-Request-Id
	Models          modellist.Shape
	AppendRate      func(dst header.Lines, limit, remaining int, reset time.Duration) header.Lines
}

// An UpstreamHalf says how a format's servers are called.
type UpstreamHalf struct {
	KeyHeader    string       // "" for a bearer token
	BearerPrefix string       // starts the keys that work only as bearer tokens
	Version      header.Field // sent unless the body, and so its version, is the client's own
	ModelsQuery  string       // asks for the whole list of models
	Forwards     []string     // the paths that are forwarded without translation

	StoresResponses bool   // the format can hold history, where the profile says that the server does
	BackgroundField string // asks for a reply that is generated after the request has ended
	FromRoot        bool   // its own endpoint is beside the base URL's /v1, and not below it
	SDKAddsVersion  bool   // so vendors document a base URL without /v1
}

// A row lacks a half if its format has no clients, or no servers.
type row struct {
	client   *ClientHalf
	upstream *UpstreamHalf
}

var (
	openAIClient    = &ClientHalf{Models: modellist.OpenAI{}, AppendRate: appendOpenAIRate}
	anthropicClient = &ClientHalf{
		Marker: "Anthropic-Version", RequestIDHeader: "Request-Id",
		Models: modellist.Anthropic{}, AppendRate: appendAnthropicRate,
	}
)

var table = [...]row{
	translate.Chat: {
		openAIClient,
		&UpstreamHalf{Forwards: openAIForwards},
	},
	translate.Messages: {
		anthropicClient,
		&UpstreamHalf{
			KeyHeader: "X-Api-Key", BearerPrefix: "sk-ant-oat",
			// The later version refuses sampling parameters, which other formats' clients send.
			Version:        header.Field{Name: "Anthropic-Version", Value: "2023-06-01"},
			ModelsQuery:    "limit=" + strconv.Itoa(modellist.MaxPage),
			Forwards:       []string{"/complete"},
			SDKAddsVersion: true,
		},
	},
	translate.Responses: {
		openAIClient,
		&UpstreamHalf{Forwards: openAIForwards, StoresResponses: true, BackgroundField: "background"},
	},
	translate.Ollama:      {upstream: &UpstreamHalf{Forwards: openAIForwards, SDKAddsVersion: true, FromRoot: true}},
	translate.Completions: {client: openAIClient},
	translate.Complete:    {client: anthropicClient},
}

// openAIForwards are an OpenAI-style server's other stateless endpoints. Its
// files, batches, fine-tuning and account endpoints stay out of reach.
var openAIForwards = []string{
	"/embeddings", "/completions", "/moderations",
	"/images/generations", "/images/edits", "/images/variations",
	"/audio/speech", "/audio/transcriptions", "/audio/translations",
}

// Client returns a format's client half, or nil.
func Client(f translate.Format) *ClientHalf { return table[f].client }

// Upstream returns a format's upstream half, or nil.
func Upstream(f translate.Format) *UpstreamHalf { return table[f].upstream }

// Guess returns the format of a client whose endpoint does not say. The path is below /v1.
func Guess(path string, sent header.Fields) translate.Format {
	for _, f := range translate.Formats {
		c := Client(f)
		if c == nil || c.Marker == "" {
			continue
		}
		if _, marked := sent.Get(c.Marker); marked || strings.HasPrefix(path, f.Path(translate.Generate)) {
			return f
		}
	}
	return translate.Chat
}

// Version returns the version of Anthropic's API that a client speaks, or "". The SDKs for the first
// version did not name it, but only they name themselves in a Client header.
func Version(sent header.Fields) string {
	version, named := sent.Get("Anthropic-Version")
	if !named && strings.HasPrefix(sent.Value("Client"), "anthropic-") {
		return "2023-01-01"
	}
	return version
}

func appendOpenAIRate(dst header.Lines, limit, remaining int, reset time.Duration) header.Lines {
	return dst.AddInt("X-Ratelimit-Limit-Requests", limit).
		AddInt("X-Ratelimit-Remaining-Requests", remaining).
		Add("X-Ratelimit-Reset-Requests", reset.Round(time.Millisecond).String())
}

func appendAnthropicRate(dst header.Lines, limit, remaining int, reset time.Duration) header.Lines {
	return dst.AddInt("Anthropic-Ratelimit-Requests-Limit", limit).
		AddInt("Anthropic-Ratelimit-Requests-Remaining", remaining).
		Add("Anthropic-Ratelimit-Requests-Reset", time.Now().Add(reset+time.Second).UTC().Format(time.RFC3339))
}
