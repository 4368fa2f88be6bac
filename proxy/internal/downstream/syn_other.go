//go:build !linux

package downstream

import "net"

// stopHandshakes needs Linux's socket filters.
func stopHandshakes(net.Listener) {}
