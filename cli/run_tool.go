package cli

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// The statuses that a shell gives when it cannot start a program.
const (
	exitCannotExecute = 126
	exitNotFound      = 127
)

// runTool returns the tool's status, as a shell would give it.
func runTool(cmd *cobra.Command, tool *exec.Cmd) (int, error) {
	tool.Stdin, tool.Stdout, tool.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()

	signals := make(chan os.Signal, len(toolSignals))
	for _, sig := range toolSignals {
		if !signal.Ignored(sig) { // as under nohup, which the tool then inherits
			signal.Notify(signals, sig)
		}
	}
	defer signal.Stop(signals)
	if err := tool.Start(); err != nil {
		return 0, cannotStart(cmd, err)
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

// cannotStart reports why a tool cannot be started, and returns the status for it.
func cannotStart(cmd *cobra.Command, err error) error {
	cmd.PrintErrln("triglot:", err)
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return exitStatus(exitNotFound)
	}
	return exitStatus(exitCannotExecute)
}
