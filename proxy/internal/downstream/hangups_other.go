//go:build !linux

package downstream

// hangups needs Linux's epoll.
type hangups struct{}

func (*hangups) add(*Conn) (id int32, ok bool) { return 0, false }
func (*hangups) remove(int32)                  {}
func (*hangups) close()                        {}
