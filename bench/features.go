//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/triglot-proxy/triglot/bench/internal/mock"
	"github.com/triglot-proxy/triglot/bench/internal/traffic"
)

// A feature is something of triglot's that a workload brings into play: how to turn it on, and how to tell that it ran.
// Its strings are templates over placeholders.
type feature struct {
	upstream  string // the members of the upstream's YAML mapping, if not plainUpstream
	args, env []string
	demands   mock.Demands
	confirm   func(*trial) error // runs after the last round
}

const plainUpstream = `url: "{{.Upstream}}/v1", format: {{.Format}}`

var (
	lesson  = &feature{demands: mock.Demands{Without: "temperature"}}
	schemas = &feature{
		upstream: plainUpstream + ", profile: {tool_schemas: normal}",
		demands:  mock.Demands{Without: "$ref"},
	}
	prompted = &feature{upstream: plainUpstream + ", profile: {tools: false}", demands: mock.Demands{Without: "tools"}}
	bedrock  = &feature{
		upstream: `url: "{{.Upstream}}", format: messages, dialect: bedrock, auth: aws, region: us-east-1`,
		env:      []string{"AWS_ACCESS_KEY_ID=bench", "AWS_SECRET_ACCESS_KEY=bench", "AWS_EC2_METADATA_DISABLED=true"},
		demands:  mock.Demands{Authorization: "AWS4-HMAC-SHA256 Credential=bench/"},
	}
	pool = &feature{
		upstream: plainUpstream + ", api_key: [sk-member-1, sk-member-2, sk-member-3, sk-member-4]",
		demands:  mock.Demands{Authorization: "Bearer sk-member-"},
	}
	tracing = &feature{
		// The default delay is longer than a trial, which would then not pay for its last spans.
		env:     []string{"OTEL_EXPORTER_OTLP_ENDPOINT={{.Upstream}}", "OTEL_BSP_SCHEDULE_DELAY=50"},
		confirm: confirmTraces,
	}
	recording = &feature{args: []string{"--record", recordingFolder}, confirm: confirmRecordings}
)

const recordingFolder = "recordings"

// features times each feature on one route, with a small request and with a large one.
func features() []workload {
	const chat, messages = traffic.Chat, traffic.Messages
	toChat, toOllama := route{messages, chat}, route{messages, traffic.Ollama}
	toBedrock, fromCompletions := route{chat, traffic.Bedrock}, route{traffic.Completions, messages}
	call := calling(traffic.ToolName(0), "path", 800)
	perSmall := func(name, what string, r route, f *feature, changes ...change) workload {
		return workload{name: name, rows: cpu("per small request, "+what, noTarget), measure: cpuPerRequest,
			request: small(changes...), reply: short, connections: 32, routes: []route{r}, only: true, feature: f}
	}
	perAgent := func(name, what string, r route, f *feature, changes ...change) workload {
		w := perSmall(name, what, r, f)
		w.rows, w.connections = cpu("per agent request, "+what, noTarget), 4
		w.request = agent(60, traffic.Code, changes...)
		return w
	}
	perFrame := func(name, what string, r route, f *feature) workload {
		w := perSmall(name, what, r, f, streamed)
		w.rows, w.measure, w.reply, w.connections = cpu("per frame, "+what, noTarget), cpuPerFrame, burst, 4
		return w
	}
	callingInText := func(w workload) workload {
		w.reply, w.callInText = call, true
		return w
	}
	queueing := func(w workload) workload {
		w.measure = cpuWithBacklog
		return w
	}
	return []workload{
		perSmall("lesson", "with a learnt lesson", toChat, lesson, withTemperature),
		perAgent("lesson-agent", "with a learnt lesson", toChat, lesson, withTemperature),
		{name: "schemas", rows: cpu("per request with 200 schemas to normalise", noTarget), measure: cpuPerRequest,
			request: small(withTools(200), withReferences), reply: short, connections: 4,
			routes: []route{toChat}, only: true, feature: schemas},
		callingInText(perSmall("prompted", "tools by prompt", toChat, prompted, withTools(1))),
		callingInText(perAgent("prompted-agent", "tools by prompt", toChat, prompted)),
		perAgent("ollama-agent", "to Ollama's own API", toOllama, &feature{}),
		perFrame("ollama-burst", "from Ollama's own API", toOllama, &feature{}),
		perSmall("bedrock", "signed for Bedrock", toBedrock, bedrock),
		perAgent("bedrock-agent", "signed for Bedrock", toBedrock, bedrock),
		perFrame("bedrock-burst", "from Bedrock", toBedrock, bedrock),
		perSmall("completions", "as a legacy completion", fromCompletions, &feature{}),
		perFrame("completions-burst", "as a legacy completion", fromCompletions, &feature{}),
		perSmall("pool", "to a pool of 4", toChat, pool, stamped),
		perAgent("pool-agent", "to a pool of 4", toChat, pool, stamped),
		queueing(perSmall("tracing", "traced", toChat, tracing)),
		queueing(perSmall("recording", "recorded", toChat, recording)),
		queueing(perAgent("recording-agent", "recorded", toChat, recording)),
	}
}

func confirmTraces(t *trial) error {
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(settling) {
		if counts, err := t.session.upstream.Counts(); err != nil || counts.Exports > 0 {
			return err
		}
	}
	return errors.New("no trace reached the collector")
}

// confirmRecordings also notes how many there are, since triglot skips those that the disk has no time for.
func confirmRecordings(t *trial) error {
	t.process.stop() // it writes what is queued
	files, err := os.ReadDir(filepath.Join(t.dir, recordingFolder))
	if err != nil || len(files) == 0 {
		return errors.Join(errors.New("nothing was recorded"), err)
	}
	note := fmt.Sprintf("`%s` left %d recordings of %d requests", t.workload, len(files), t.requests)
	t.session.notes = append(t.session.notes, note)
	return nil
}
