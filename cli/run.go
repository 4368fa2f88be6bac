package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/triglot-proxy/triglot/cli/internal/agent"
	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// lastReply is time enough to count a reply that the tool read just before it ended.
const lastReply = 200 * time.Millisecond

type runOptions struct {
	settings

	side    config.SideModels
	logFile string
}

func newRunCommand() *cobra.Command {
	var o runOptions
	cmd := &cobra.Command{
		Use:   "run [flags] -- TOOL [ARGS...]",
		Short: "Run a coding agent, or any program, through a private proxy",
		Long: `Start the proxy on a free loopback port, point TOOL at it, and exit with TOOL's
status. Any program gets the OpenAI and Anthropic base URL variables. These
agents get what they need besides, and no file of theirs is changed:
` + strings.Join(agent.Programs(), ", ") + `.

TOOL gets a one-off key in place of any vendor's, and never sees the upstream's.
That one comes from TRIGLOT_UPSTREAM_KEY or the config file.`,
		Example: `  triglot run --upstream ollama -- claude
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
	o.addRecordFlag(cmd)
	flags := cmd.Flags()
	flags.SetInterspersed(false) // whatever follows the tool's name is the tool's
	flags.StringVar(&o.side.Small, "small-model", "", "the `name` of the model for the agent's background calls")
	flags.StringVar(&o.side.Vision, "vision-model", "", "the `name` of the model for requests that hold images")
	flags.StringVar(&o.side.Search, "search-model", "", "the `name` of the model for the agent's web searches")
	flags.StringVar(&o.logFile, "log-file", "", "append the proxy's log to this `file`")
	return cmd
}

func (o *runOptions) run(cmd *cobra.Command, command []string) error {
	choice, err := o.loadChoice()
	if err != nil {
		return err
	}
	warnOfMissingKeys(cmd, choice.config)
	if _, err := exec.LookPath(command[0]); err != nil { // before any upstream is asked
		return cannotStart(cmd, err)
	}
	known, side := agent.Find(command[0]), o.side
	if known != nil {
		if err := choice.settle(cmd.Context(), known, known.AskedModel(command[1:])); err != nil {
			return err
		}
		if side.Search != "" && !known.SearchesApart {
			cmd.PrintErrf("triglot: --search-model is not used: %s makes no separate request to search\n",
				known.Program)
			side.Search = ""
		}
	}

	told := &agent.Proxy{
		Key: "triglot-" + rand.Text(), Secrets: secretsOf(choice.config),
		Main: agent.Model{Name: choice.name}, Small: agent.Model{Name: side.Small},
	}
	if !choice.byFlag {
		told.Tiers = tiers(choice.config.Models)
	}
	private, err := choice.config.Private(told.Key, side)
	if err != nil {
		return usageError{err}
	}
	if known != nil {
		if err := describeModels(cmd.Context(), private, told); err != nil {
			return err
		}
	}
	return o.serveTool(cmd, command, private, told)
}

func secretsOf(cfg *config.Config) []string {
	secrets := slices.Clone(cfg.Keys)
	for _, u := range cfg.Upstreams {
		secrets = append(secrets, u.Secrets...)
	}
	return secrets
}

// serveTool serves for as long as the tool runs.
func (o *runOptions) serveTool(cmd *cobra.Command, command []string, cfg *config.Config, told *agent.Proxy) error {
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
	svc, err := start(cfg, log)
	if err != nil {
		return err
	}
	told.URL = "http://" + svc.main.Addr().String()
	cmd.PrintErrf("triglot: see each request at %s/console#live?key=%s\n", told.URL, told.Key)
	status, err := launch(cmd, command, told)

	// The tool has gone, so nobody is left to drain for, or is about to connect.
	_ = svc.main.Close()
	ctx, cancel := context.WithTimeout(cmd.Context(), lastReply)
	defer cancel()
	_ = svc.server.Shutdown(ctx)
	if err != nil {
		return err
	}
	cmd.PrintErrln("triglot:", summary(command[0], svc.server.Totals()))
	return exitStatus(status)
}

func launch(cmd *cobra.Command, command []string, told *agent.Proxy) (status int, err error) {
	l, err := agent.Prepare(command, os.Environ(), told)
	if err != nil {
		return 0, usageError{err}
	}
	defer l.Close()
	return runTool(cmd, l.Command())
}

// warnOfMissingKeys speaks up because agents retry a 401 for minutes, and blame their own login.
func warnOfMissingKeys(cmd *cobra.Command, cfg *config.Config) {
	for _, u := range cfg.Upstreams {
		if _, hosted := profile.PresetForHost(u.URL.Hostname()); hosted && !u.HasCredential() {
			cmd.PrintErrf("triglot: %s has no key, and the tool's is not passed on: set %sUPSTREAM_KEY or api_key\n",
				u.Name, config.VariablePrefix)
		}
	}
}
