package proxy

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"strings"
	"syscall"
)

// Listen opens host:port or unix:PATH. A socket file that a dead process left
// behind is replaced.
func Listen(address string) (net.Listener, error) {
	path, unix := strings.CutPrefix(address, "unix:")
	if !unix {
		var plain net.ListenConfig
		plain.SetMultipathTCP(false) // such a socket takes no filter, which shutdown needs
		return plain.Listen(context.Background(), "tcp", address)
	}
	if info, err := os.Lstat(path); err == nil && info.Mode().Type() == fs.ModeSocket {
		if conn, err := net.Dial("unix", path); err == nil {
			_ = conn.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			_ = os.Remove(path) // if it stays, Listen says so
		}
	}
	return net.Listen("unix", path)
}
