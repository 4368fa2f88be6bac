package cli

import "os"

// toolSignals belong to the tool that `triglot run` has started.
var toolSignals = stopSignals

// reachesToolToo is always so on Windows, where a console's events go to every
// process that is attached to it.
func reachesToolToo(os.Signal) bool { return true }
