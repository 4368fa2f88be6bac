// Maketiny writes a tiny model to standard output, for trying a real server by hand:
//
//	go run ./internal/tinymodel/maketiny --template internal/tinymodel/templates/tools.jinja Hello " there." > tiny.gguf
package main

import (
	"log"
	"os"

	"github.com/spf13/pflag"

	"github.com/triglot-proxy/triglot/internal/tinymodel"
)

func main() {
	template := pflag.String("template", "", "a `file` with a Jinja chat template")
	window := pflag.Int("window", 0, "the context window in `tokens`")
	afterTool := pflag.String("after-tool", "Done.", "the `answer` to a tool's result")
	pflag.Parse()

	model := tinymodel.Model{
		Says: pflag.Args(), Window: *window,
		Cues: []tinymodel.Cue{{Marker: tinymodel.AfterTool, Says: []string{*afterTool}}},
	}
	if *template != "" {
		text, err := os.ReadFile(*template)
		if err != nil {
			log.Fatal(err)
		}
		model.Template = string(text)
	}
	if err := model.Write(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
