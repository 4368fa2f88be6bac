// Package cli holds triglot's commands, their flags and their help.
package cli

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// version is set by the linker in a release.
var version string

const (
	exitFailure = 1 // the command could not do its work
	exitUsage   = 2 // the command line or the configuration is wrong
)

// usageError is a mistake in the command line or the configuration.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// exitStatus ends the process with nothing more to say.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// Main runs the command that the process was given, and returns its exit status.
func Main() int { return execute(newRootCommand()) }

func execute(root *cobra.Command) int {
	// Cobra does not mark its own errors, but all of them come before this hook.
	var parsed bool
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := cmd.ValidateRequiredFlags()
		parsed = err == nil
		return err
	}
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	for line := range strings.Lines(err.Error()) {
		root.PrintErrln("triglot:", strings.TrimSuffix(line, "\n"))
	}
	if !parsed {
		root.PrintErrf("See '%s --help'.\n", cmd.CommandPath())
		return exitUsage
	}
	if errors.As(err, new(usageError)) {
		return exitUsage
	}
	return exitFailure
}

func newRootCommand() *cobra.Command {
	var s settings
	root := &cobra.Command{
		Use:   "triglot",
		Short: "Serve any LLM API as Chat Completions, Messages and Responses",
		Long: `triglot is a proxy that accepts OpenAI Chat Completions, Anthropic Messages and
OpenAI Responses, and translates each into the format of its upstream.

The upstream's key comes from TRIGLOT_UPSTREAM_KEY or the config file. With
neither, the client's own key is passed on. Flags beat TRIGLOT_* variables,
which beat the file.`,
		Example: `  triglot demo
  triglot --upstream ollama --model qwen3
  TRIGLOT_UPSTREAM_KEY=sk-ant-... triglot --upstream anthropic
  triglot --upstream http://gpu.internal:8000/v1 --format chat --dialect vllm
  triglot --config config.yaml
  triglot run --upstream ollama --model qwen3 -- claude`,
		// No cobra template is set: text/template would make the linker keep every method, some 7 MB.
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE:          func(cmd *cobra.Command, _ []string) error { return serve(cmd, &s) },
	}
	s.addFlags(root)
	s.addListenFlag(root)
	s.addRecordFlag(root)
	root.AddCommand(newDemoCommand(), newRunCommand(), newTranslateCommand(), newCheckCommand(), newKeysCommand())
	return root
}

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return strings.TrimPrefix(info.Main.Version, "v")
	}
	return version
}

// isTerminal takes any of a command's three streams, which share no interface.
func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}
