//go:build linux

package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/triglot-proxy/triglot/bench/internal/report"
	"github.com/triglot-proxy/triglot/bench/internal/traffic"
)

// A workload is a kind of traffic and a way to measure it.
type workload struct {
	name    string
	rows    []report.Row // one for each figure that measure returns
	measure func(*trial) ([]float64, error)

	request     func() traffic.Conversation // nil: the saved requests
	reply       traffic.Reply
	setUp       func(*trial) ([][]byte, error) // gives a translator other bodies than the scene's
	connections int                            // requests in flight, or streams being opened
	held        int                            // streams open at once
	pace        time.Duration
	encoding    string

	routes  []route // what it runs on unless -routes says otherwise
	only    bool    // it makes sense on no other route
	restart bool    // each round needs a new process
	tls     bool
	metered bool
	command bool // it runs a command, not a server
}

// A held stream's first and last deltas, by which a client knows how far it has come.
const firstDelta, lastDelta = "Opening:", " Closing."

func bracketed(deltas int) traffic.Reply {
	return traffic.Reply{Deltas: slices.Concat([]string{firstDelta}, traffic.Prose.Deltas(deltas), []string{lastDelta})}
}

func saying(text traffic.Text, deltas int) traffic.Reply {
	return traffic.Reply{Deltas: text.Deltas(deltas)}
}

func calling(tool, argument string, size int) traffic.Reply {
	return traffic.Reply{Tool: tool, Deltas: traffic.Arguments(argument, traffic.Code(0, size), 48)}
}

func small(change func(*traffic.Conversation)) func() traffic.Conversation {
	return func() traffic.Conversation {
		c := traffic.Small()
		change(&c)
		return c
	}
}

func agent(turns int, text traffic.Text, changes ...func(*traffic.Conversation)) func() traffic.Conversation {
	return func() traffic.Conversation {
		c := traffic.Agent(turns, text)
		for _, change := range changes {
			change(&c)
		}
		return c
	}
}

func streamed(c *traffic.Conversation) { c.Stream = true }

func longChat(c *traffic.Conversation) {
	c.System = ""
	for i := range 500 {
		c.Turns = append(c.Turns, traffic.Turn{Question: fmt.Sprintf("Question %d: what comes next?", i), Answer: traffic.Prose(i, 400)})
	}
}

func row(title, unit string, target report.Target) []report.Row {
	return []report.Row{{Title: title, Unit: unit, Target: target}}
}

func timesNginx(limit float64) report.Target {
	return report.Target{Limit: limit, Proxy: report.Baseline}
}

// core holds the figures that triglot has targets for, on every route.
func core() []workload {
	short, agentRequest := saying(traffic.Prose, 20), agent(60, traffic.Code)
	workloads := []workload{
		{name: "small", rows: row("CPU per small request", "µs", timesNginx(1.5)),
			measure: cpuPerRequest, request: traffic.Small, reply: short, connections: 32},
		{name: "agent", rows: row("CPU per 190 KB agent request", "µs", timesNginx(4)),
			measure: cpuPerRequest, request: agentRequest, reply: short, connections: 4},
		{name: "agent-long", rows: row("CPU per 1.6 MB agent request", "µs", report.Target{Limit: 10, Proxy: report.Subject, Row: "agent"}),
			measure: cpuPerRequest, request: agent(600, traffic.Code), reply: short, connections: 4},
		{name: "burst", rows: row("CPU per frame, in bursts", "µs", timesNginx(2)),
			measure: cpuPerFrame, request: small(streamed), reply: saying(traffic.Prose, 500), connections: 4},
		{name: "paced", rows: row("CPU per frame, 200 paced streams", "µs", timesNginx(1.2)),
			measure: cpuPerPacedFrame, request: small(streamed), connections: 32, held: 200, pace: 20 * time.Millisecond},
		{name: "latency", rows: row("Latency added to a small request", "µs", timesNginx(1.3)),
			measure: addedLatency, request: traffic.Small, reply: short},
		{name: "streams", rows: row("Memory per stream, 3,000 open", "KB", report.Target{Limit: 30}),
			measure: memoryPerStream, request: small(streamed), reply: bracketed(0), connections: 32, held: 3000, restart: true},
		{name: "agent-streams", rows: row("Memory per agent stream, 300 open", "KB", report.Target{Limit: 100}),
			measure: memoryPerStream, request: agent(60, traffic.Code, func(c *traffic.Conversation) { c.Unstored = true }),
			reply: bracketed(0), connections: 4, held: 300, restart: true},
		{name: "idle", rows: row("Memory when idle", "MB", report.Target{Limit: 20}),
			measure: idleMemory, request: traffic.Small, reply: short, restart: true},
	}
	for i := range workloads {
		workloads[i].routes, workloads[i].rows[0].Charted = allRoutes(), true
	}
	return workloads
}

// ring has each format once as the client's and once as the upstream's, which takes in every reader and writer.
var ring = []route{{traffic.Chat, traffic.Messages}, {traffic.Messages, traffic.Responses}, {traffic.Responses, traffic.Chat}}

// wide times the other features, and the inputs that are least like the core's.
func wide() []workload {
	const chat, messages, responses = traffic.Chat, traffic.Messages, traffic.Responses
	cpu := func(what string) []report.Row { return row("CPU "+what, "µs", report.Target{}) }
	short, agentRequest := saying(traffic.Prose, 20), agent(60, traffic.Code)
	percentiles := []report.Row{
		{Name: "rate-p50", Title: "Median latency at a fixed rate", Unit: "µs"},
		{Name: "rate-p99", Title: "99th percentile at a fixed rate", Unit: "µs"},
	}
	return []workload{
		{name: "rate", rows: percentiles, measure: fixedRateLatency, request: traffic.Small, reply: short, connections: 64, routes: ring},
		{name: "metered", rows: row("CPU per small request, metered on SQLite", "µs", report.Target{Limit: 5, Proxy: report.Unmetered}),
			measure: cpuPerRequest, request: traffic.Small, reply: short, connections: 32, routes: ring, metered: true},
		{name: "tls", rows: cpu("per small request to a TLS upstream"),
			measure: cpuPerRequest, request: traffic.Small, reply: short, connections: 32, routes: ring, tls: true},
		{name: "image", rows: cpu("per request with a 20 MB image"),
			measure: cpuPerRequest, request: small(func(c *traffic.Conversation) { c.Image = traffic.Image(20e6) }), reply: short, connections: 1, routes: ring},
		{name: "escapes", rows: cpu("per agent request, all escapes"),
			measure: cpuPerRequest, request: agent(60, traffic.Escapes), reply: saying(traffic.Escapes, 20), connections: 4, routes: ring},
		{name: "non-latin", rows: cpu("per agent request, all non-Latin"),
			measure: cpuPerRequest, request: agent(60, traffic.NonLatin), reply: saying(traffic.NonLatin, 20), connections: 4, routes: ring},
		{name: "tools", rows: cpu("per request with 200 tools"),
			measure: cpuPerRequest, request: small(func(c *traffic.Conversation) { c.Tools = 200 }), reply: short, connections: 4, routes: ring},
		{name: "gzip", rows: cpu("per agent request in gzip"),
			measure: cpuPerRequest, request: agentRequest, reply: short, connections: 4, routes: ring, encoding: "gzip"},
		{name: "zstd", rows: cpu("per agent request in zstd"),
			measure: cpuPerRequest, request: agentRequest, reply: short, connections: 4, routes: ring, encoding: "zstd"},
		{name: "arguments", rows: cpu("per frame, 1 MB of tool arguments"),
			measure: cpuPerFrame, request: small(func(c *traffic.Conversation) { c.Tools, c.Stream = 1, true }),
			reply: calling(traffic.ToolName(0), "path", 900e3), connections: 1, routes: ring},
		{name: "freeform", rows: cpu("per frame of an emulated freeform call"),
			measure: cpuPerFrame, request: small(func(c *traffic.Conversation) { c.Tools, c.Freeform, c.Stream = 1, true, true }),
			reply: calling(traffic.FreeformTool, "input", 20e3), connections: 4,
			routes: []route{{chat, messages}, {responses, chat}, {responses, messages}}, only: true},
		{name: "stop", rows: cpu("per frame, emulating stop sequences"),
			measure: cpuPerFrame, request: small(func(c *traffic.Conversation) { c.Stop, c.Stream = traffic.Stops, true }),
			reply: saying(traffic.NearStops, 500), connections: 4, routes: []route{{chat, responses}, {messages, responses}}, only: true},
		{name: "chain", rows: cpu("per request that resumes 500 stored turns"),
			measure: cpuPerRequest, request: small(longChat), setUp: buildChain, reply: short, connections: 4,
			routes: []route{{responses, chat}, {responses, messages}}, only: true},
		{name: "count", rows: cpu("per token count of an agent request"),
			measure: cpuPerRequest, request: agent(60, traffic.Code, func(c *traffic.Conversation) { c.Counting, c.Stream = true, false }), connections: 4,
			routes: []route{{messages, chat}, {messages, responses}, {responses, chat}, {responses, messages}}, only: true},
		{name: "folder", rows: cpu("per saved request"), measure: cpuPerRequest, setUp: dropRefused, reply: short, connections: 4, routes: ring},
		{name: "translate", rows: row("`triglot translate` of the agent request", "ms", report.Target{}),
			measure: translateTime, request: agentRequest, routes: ring, command: true},
		{name: "run", rows: row("`triglot run` of a tool that ends at once", "ms", report.Target{}),
			measure: startUpTime, request: traffic.Small, routes: ring[:1], command: true},
	}
}
