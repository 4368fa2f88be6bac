//go:build linux

package main

import (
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
	callInText  bool                           // the upstream writes the reply's call as text
	setUp       func(*trial) ([][]byte, error) // gives a translator other bodies than the scene's
	connections int                            // requests in flight, or streams being opened
	held        int                            // streams open at once
	pace        time.Duration
	encoding    string

	routes     []route // what it runs on unless -routes says otherwise
	only       bool    // it makes sense on no other route
	restart    bool    // each round needs a new process
	oneRound   bool    // its figures are counts, which hardly vary
	feature    *feature
	usesPerf   bool
	tls        bool
	metered    bool
	runCommand bool // it runs a command, not a server
}

func row(title, unit string, target report.Target) []report.Row {
	return []report.Row{{Title: title, Unit: unit, Target: target}}
}

func cpu(what string, target report.Target) []report.Row { return row("CPU "+what, "µs", target) }

func timesNginx(limit float64) report.Target {
	return report.Target{Limit: limit, Proxy: report.Baseline}
}

var noTarget report.Target

// core holds the figures that the chart shows.
func core() []workload {
	workloads := []workload{
		{name: "small", rows: cpu("per small request", timesNginx(1.5)), measure: cpuPerRequest,
			request: small(), reply: short, connections: 32, routes: allRoutes()},
		{name: "agent", rows: cpu("per 190 KB agent request", timesNginx(1.75)), measure: cpuPerRequest,
			request: agentRequest, reply: short, connections: 4, routes: allRoutes()},
		{name: "agent-long", rows: cpu("per 1.6 MB agent request", timesNginx(2.2)), measure: cpuPerRequest,
			request: agent(600, traffic.Code), reply: short, connections: 4, routes: allRoutes()},
		{name: "burst", rows: cpu("per frame, in bursts", timesNginx(1.4)), measure: cpuPerFrame,
			request: small(streamed, withTools(4)), reply: burst, connections: 4, routes: allRoutes()},
		{name: "paced", rows: cpu("per frame, 200 paced streams", timesNginx(1.2)), measure: cpuPerPacedFrame,
			request: small(streamed), connections: 32, held: 200, pace: pace, routes: translating()},
		{name: "latency", rows: row("Latency added to a small request", "µs", timesNginx(1.3)),
			measure: addedLatency, request: small(), reply: short, routes: translating()},
		{name: "streams", rows: row("Memory per stream, 3,000 open", "KB", report.Target{Limit: 30}),
			measure: memoryPerStream, request: small(streamed), reply: bracketed(0),
			connections: 32, held: 3000, restart: true, routes: translating()},
		{name: "agent-streams", rows: row("Memory per agent stream, 300 open", "KB", report.Target{Limit: 100}),
			measure: memoryPerStream, request: agent(60, traffic.Code, unstored), reply: bracketed(0),
			connections: 4, held: 300, restart: true, routes: translating()},
		{name: "idle", rows: row("Memory when idle", "MB", report.Target{Limit: 20}),
			measure: idleMemory, request: small(), reply: short, restart: true, routes: ring},
	}
	for i := range workloads {
		workloads[i].rows[0].Charted = true
	}
	return workloads
}

// counts are the figures that do not depend on the machine's speed.
func counts() []workload {
	calls := func(name, per string) []report.Row {
		return []report.Row{
			{Title: "System calls " + per, Unit: "calls"},
			{Name: name + "-reads", Title: "Reads among them", Unit: "calls"},
		}
	}
	return []workload{
		{name: "small-calls", rows: calls("small", "per small request"), measure: systemCallsPerRequest,
			request: small(), reply: short, connections: 32, routes: ring[:1], oneRound: true, usesPerf: true},
		{name: "paced-calls", rows: calls("paced", "per paced frame"), measure: systemCallsPerPacedFrame,
			request: small(streamed), connections: 32, held: 200, pace: pace,
			routes: ring[:1], oneRound: true, usesPerf: true},
		{name: "reconnects", rows: row("Upstream connections opened per 1,000 streams", "opened", noTarget),
			measure: connectionsPerThousand, request: agentRequest, reply: short,
			connections: 4, routes: ring, oneRound: true},
	}
}

// wide times the inputs and the endpoints that are least like the core's.
func wide() []workload {
	const chat, messages, responses = traffic.Chat, traffic.Messages, traffic.Responses
	storing := []route{{responses, chat}, {responses, messages}}
	percentiles := []report.Row{
		{Name: "rate-p50", Title: "Median latency at a fixed rate", Unit: "µs"},
		{Name: "rate-p99", Title: "99th percentile at a fixed rate", Unit: "µs"},
	}
	thriceUnmetered := report.Target{Limit: 3, Proxy: report.Unmetered}
	return []workload{
		{name: "rate", rows: percentiles, measure: fixedRateLatency,
			request: small(), reply: short, connections: 64, routes: ring[2:]},
		{name: "metered", rows: cpu("per small request, metered on SQLite", thriceUnmetered), measure: cpuPerRequest,
			request: small(), reply: short, connections: 32, routes: ring, metered: true},
		{name: "tls", rows: cpu("per small request to a TLS upstream", noTarget), measure: cpuPerRequest,
			request: small(), reply: short, connections: 32, routes: ring[2:], tls: true},
		{name: "unshared", rows: cpu("per stored agent request, no text shared", timesNginx(2)), measure: cpuPerRequest,
			request: agent(60, traffic.Code, stamped), reply: short, connections: 4, routes: storing, only: true},
		{name: "image", rows: cpu("per request with a 20 MB image", timesNginx(3)), measure: cpuPerRequest,
			request: small(withImage), reply: short, connections: 1, routes: ring},
		{name: "escapes", rows: cpu("per agent request, all escapes", timesNginx(3)), measure: cpuPerRequest,
			request: agent(60, traffic.Escapes), reply: saying(traffic.Escapes, 20), connections: 4, routes: ring},
		{name: "non-latin", rows: cpu("per agent request, all non-Latin", timesNginx(3)), measure: cpuPerRequest,
			request: agent(60, traffic.NonLatin), reply: saying(traffic.NonLatin, 20), connections: 4, routes: ring},
		{name: "tools", rows: cpu("per request with 200 tools", timesNginx(3)), measure: cpuPerRequest,
			request: small(withTools(200)), reply: short, connections: 4, routes: ring},
		{name: "gzip", rows: cpu("per agent request in gzip", timesNginx(3)), measure: cpuPerRequest,
			request: agentRequest, reply: short, connections: 4, routes: ring, encoding: "gzip"},
		{name: "zstd", rows: cpu("per agent request in zstd", timesNginx(3)), measure: cpuPerRequest,
			request: agentRequest, reply: short, connections: 4, routes: ring, encoding: "zstd"},
		{name: "arguments", rows: cpu("per frame, 1 MB of tool arguments", noTarget), measure: cpuPerFrame,
			request: small(streamed, withTools(1)), reply: calling(traffic.ToolName(0), "path", 900e3),
			connections: 1, routes: ring},
		{name: "freeform", rows: cpu("per frame of an emulated freeform call", noTarget), measure: cpuPerFrame,
			request: small(streamed, withTools(1), withFreeform), reply: calling(traffic.FreeformTool, "input", 20e3),
			connections: 4, routes: storing, only: true},
		{name: "stop", rows: cpu("per frame, emulating stop sequences", noTarget), measure: cpuPerFrame,
			request: small(streamed, withStops), reply: saying(traffic.NearStops, 500),
			connections: 4, routes: []route{{chat, responses}, {messages, responses}}, only: true},
		{name: "near-calls", rows: cpu("per frame of text that is nearly a call", noTarget), measure: cpuPerFrame,
			request: small(streamed, withTools(4)), reply: saying(traffic.NearCalls, 500),
			connections: 4, routes: []route{{messages, chat}}},
		{name: "chain", rows: cpu("per request that resumes 500 stored turns", timesNginx(4)), measure: cpuPerRequest,
			request: small(longChat), setUp: buildChain, reply: short, connections: 4, routes: storing, only: true},
		{name: "count", rows: cpu("per token count of an agent request", timesNginx(3)), measure: cpuPerRequest,
			request: agent(60, traffic.Code, counting), connections: 4,
			routes: slices.Concat([]route{{messages, chat}, {messages, responses}}, storing), only: true},
		{name: "folder", rows: cpu("per saved request", noTarget), measure: cpuPerRequest,
			setUp: dropRefused, reply: short, connections: 4, routes: ring},
		{name: "translate", rows: row("`triglot translate` of the agent request", "ms", noTarget),
			measure: translateTime, request: agentRequest, routes: ring[2:], runCommand: true},
		{name: "run", rows: row("`triglot run` of a tool that ends at once", "ms", noTarget),
			measure: startUpTime, request: small(), routes: ring[:1], runCommand: true},
	}
}
