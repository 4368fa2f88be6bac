package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/triglot-proxy/triglot/proxy"
	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// The statuses that a shell gives when it cannot start a program.
const (
	exitCannotExecute = 126
	exitNotFound      = 127
)

// lastReply is time enough to count a reply that the tool read just before it ended.
const lastReply = 200 * time.Millisecond

type runOptions struct {
	settings

	smallModel    string
	contextWindow uint
	logFile       string
}

func newRunCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run [flags] -- TOOL [ARGS...]",
		Short: "Run a coding agent, or any program, through a private proxy",
		Long: `Start the proxy on a free loopback port, point TOOL at it, and exit with TOOL's
status. Any program gets the OpenAI and Anthropic base URL variables; claude,
codex and opencode get what they need besides. No file of theirs is changed.

TOOL gets a one-off key in place of any vendor's, and never sees the upstream's.
That one comes from TRIGLOT_UPSTREAM_KEY or the config file.`,
		Example: `  triglot run --upstream ollama --model qwen3 --context-window 32768 -- claude
  TRIGLOT_UPSTREAM_KEY=sk-ant-... triglot run --upstream anthropic --model claude-opus-5 -- codex
  triglot run --config config.yaml --model smart -- opencode
  triglot run --upstream vllm -- python app.py`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a tool to run, after --")
			}
			return nil
		},
		RunE: o.run,
	}
	o.addFlags(cmd)
	flags := cmd.Flags()
	flags.SetInterspersed(false) // whatever follows the tool's name is the tool's
	flags.StringVar(&o.smallModel, "small-model", "", "the `name` of the model for the agent's background calls")
	flags.UintVar(&o.contextWindow, "context-window", 0,
		"the model's context window in `tokens`, so that the agent compacts in time")
	flags.StringVar(&o.logFile, "log-file", "", "append the proxy's log to this `file`")
	return cmd
}

func (o *runOptions) run(cmd *cobra.Command, args []string) error {
	cfg, model, err := o.loadFor()
	if err != nil {
		return err
	}
	for _, u := range cfg.Upstreams {
		// Agents retry a 401 for minutes, and blame their own login.
		if _, hosted := profile.PresetForHost(u.URL.Hostname()); hosted && len(u.Secrets) == 0 {
			cmd.PrintErrf("triglot: %s has no key, and the tool's is not passed on: set %sUPSTREAM_KEY or api_key\n",
				u.Name, config.VariablePrefix)
		}
	}
	logTo := io.Discard
	if o.logFile != "" {
		f, err := os.OpenFile(o.logFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return err
		}
		defer f.Close()
		logTo = f
	}
	log := newLogger(logTo, cfg.Log)
	defer log.close()

	key := "triglot-" + rand.Text()
	svc, err := start(cfg.Private(key, o.smallModel), log)
	if err != nil {
		return err
	}
	l := newLaunch(args, os.Environ(), cfg, "http://"+svc.main.Addr().String(), key)
	l.model, l.smallModel, l.contextWindow = model, o.smallModel, int(o.contextWindow)
	defer l.cleanUp()
	status := 0
	err = l.prepare()
	if err == nil {
		status, err = runTool(cmd, l)
	}

	// The tool has gone, so nobody is left to drain for.
	ctx, cancel := context.WithTimeout(cmd.Context(), lastReply)
	defer cancel()
	_ = svc.server.Shutdown(ctx)
	if err != nil {
		return err
	}
	cmd.PrintErrln("triglot:", summary(svc.server.Totals()))
	return exitStatus(status)
}

// loadFor loads the configuration for a free port, and names the model that
// the tool is to ask for. Here --model may also pick a published one.
func (o *runOptions) loadFor() (cfg *config.Config, model string, err error) {
	sources := o.sources()
	sources.Flags["listen"] = "127.0.0.1:0"
	chosen := cmp.Or(sources.Flags["model"], os.Getenv(config.VariablePrefix+"MODEL"))
	sources.Flags["model"] = ""
	cfg, err = load(sources)
	if err != nil {
		return nil, "", err
	}
	switch {
	case chosen == "" && cfg.Passthrough == nil:
		chosen = cfg.Models[0].ID
	case chosen != "" && (cfg.Passthrough != nil || cfg.Model(chosen) == nil && len(cfg.Upstreams) == 1):
		sources.Flags["model"] = chosen
		cfg, err = load(sources)
		if err != nil {
			return nil, "", err
		}
	}
	for _, name := range []string{chosen, o.smallModel} {
		if name != "" && cfg.Model(name) == nil {
			return nil, "", usageError{fmt.Errorf("unknown model: %s", name)}
		}
	}
	return cfg, chosen, nil
}

// runTool returns the tool's status, as a shell would give it.
func runTool(cmd *cobra.Command, l *launch) (int, error) {
	tool := exec.Command(l.program, l.args...)
	tool.Env = l.env
	tool.Stdin, tool.Stdout, tool.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()

	signals := make(chan os.Signal, len(toolSignals))
	for _, sig := range toolSignals {
		if !signal.Ignored(sig) { // as under nohup, which the tool then inherits
			signal.Notify(signals, sig)
		}
	}
	defer signal.Stop(signals)
	if err := tool.Start(); err != nil {
		cmd.PrintErrln("triglot:", err)
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return 0, exitStatus(exitNotFound)
		}
		return 0, exitStatus(exitCannotExecute)
	}

	done := make(chan error)
	go func() { done <- tool.Wait() }()
	for {
		select {
		case sig := <-signals:
			if !reachesToolToo(sig) {
				_ = tool.Process.Signal(sig) // it may just have ended
			}
		case err := <-done:
			if tool.ProcessState == nil {
				return 0, err
			}
			if status, ok := tool.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				return 128 + int(status.Signal()), nil
			}
			return tool.ProcessState.ExitCode(), nil
		}
	}
}

func summary(t proxy.Totals) string {
	text := english.Plural(t.Requests, "request", "")
	if t.Failures > 0 {
		text += fmt.Sprintf(" (%d failed)", t.Failures)
	}
	text += fmt.Sprintf(", %d tokens in, %d out, ", t.InputTokens, t.OutputTokens)
	if t.Dropped+t.Changed == 0 {
		return text + "nothing dropped or changed"
	}
	return text + fmt.Sprintf("%d dropped and %d changed (--log-file names them)", t.Dropped, t.Changed)
}
