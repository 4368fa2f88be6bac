//go:build linux

package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/triglot-proxy/triglot/bench/internal/traffic"
)

// The traffic that several workloads share.
var (
	short        = saying(traffic.Prose, 20)
	burst        = saying(traffic.Prose, 500)
	agentRequest = agent(60, traffic.Code)
)

// pace is the time between a paced stream's deltas.
const pace = 20 * time.Millisecond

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

// A change makes a variant of a request.
type change func(*traffic.Conversation)

// small and agent return functions, so that only the requests of the chosen workloads are made.
func small(changes ...change) func() traffic.Conversation {
	return func() traffic.Conversation { return changed(traffic.Small(), changes) }
}

func agent(turns int, text traffic.Text, changes ...change) func() traffic.Conversation {
	return func() traffic.Conversation { return changed(traffic.Agent(turns, text), changes) }
}

func changed(c traffic.Conversation, changes []change) traffic.Conversation {
	for _, change := range changes {
		change(&c)
	}
	return c
}

func withTools(n int) change { return func(c *traffic.Conversation) { c.Tools = n } }

func streamed(c *traffic.Conversation)        { c.Stream = true }
func unstored(c *traffic.Conversation)        { c.Unstored = true }
func stamped(c *traffic.Conversation)         { c.Stamped = true }
func counting(c *traffic.Conversation)        { c.Counting, c.Stream = true, false }
func withImage(c *traffic.Conversation)       { c.Image = traffic.Image(20e6) }
func withFreeform(c *traffic.Conversation)    { c.Freeform = true }
func withStops(c *traffic.Conversation)       { c.Stop = traffic.Stops }
func withReferences(c *traffic.Conversation)  { c.References = true }
func withTemperature(c *traffic.Conversation) { c.Temperature = true }

func longChat(c *traffic.Conversation) {
	c.System = ""
	for i := range 500 {
		question := fmt.Sprintf("Question %d: what comes next?", i)
		c.Turns = append(c.Turns, traffic.Turn{Question: question, Answer: traffic.Prose(i, 400)})
	}
}
