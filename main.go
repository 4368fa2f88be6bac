// Triglot is a proxy that accepts OpenAI Chat Completions, Anthropic Messages
// and OpenAI Responses, and translates each into its upstream's format.
package main

import (
	"os"

	"github.com/triglot-proxy/triglot/cli"
)

func main() {
	os.Exit(cli.Main())
}
