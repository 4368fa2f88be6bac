//go:build unix

package cli

import (
	"os"

	"golang.org/x/sys/unix"
)

// toolSignals belong to the tool that `triglot run` has started.
var toolSignals = []os.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2}

// reachesToolToo reports whether a signal is one that the terminal sends to its
// whole foreground group. Passing it on would make one Ctrl-C two, on which
// agents quit.
func reachesToolToo(sig os.Signal) bool {
	if sig != unix.SIGINT && sig != unix.SIGQUIT {
		return false
	}
	tty, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer tty.Close()
	foreground, err := unix.IoctlGetInt(int(tty.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0) // cannot fail for the process itself
	return err == nil && foreground == own
}
