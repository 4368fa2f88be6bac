package downstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/triglot-proxy/triglot/proxy/internal/fault"
)

const long = 30 * time.Second

// connect returns both ends of a connection to a new group.
func connect(t *testing.T, timeouts Timeouts) (g *Group, client net.Conn, c *Conn) {
	inner, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	g = new(Group)
	g.Timeouts.Store(&timeouts)
	t.Cleanup(g.Close)
	l := g.Listen(inner, nil, func(err error) { t.Error(err) })
	client, err = net.Dial("tcp", l.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	_ = client.SetDeadline(time.Now().Add(long))
	accepted, err := l.Accept()
	if err != nil {
		t.Fatal(err)
	}
	return g, client, accepted.(*Conn)
}

// closer is closed when it is asked to close.
type closer chan struct{}

func (c closer) Close() error {
	close(c)
	return nil
}

func (c closer) await(t *testing.T) {
	t.Helper()
	select {
	case <-c:
	case <-time.After(long):
		t.Fatal("the guarded call was not closed")
	}
}

func TestAHangUpClosesWhatIsGuarded(t *testing.T) {
	for name, watch := range map[string]func(*Conn){"usual": (*Conn).Watch, "by reading": (*Conn).watchByReading} {
		t.Run(name, func(t *testing.T) {
			_, client, c := connect(t, Timeouts{long, long, long})
			during, after := make(closer), make(closer)
			c.Guard(during)
			watch(c)
			client.Close()
			during.await(t)
			c.Unwatch()
			c.Guard(after)
			after.await(t)
			if cause := context.Cause(c.Context()); !errors.Is(cause, fault.ErrClientGone) {
				t.Errorf("the cause is %v", cause)
			}
		})
	}
}

func TestAHangUpBeforeWatchingIsSeen(t *testing.T) {
	_, client, c := connect(t, Timeouts{long, long, long})
	client.Close()
	if _, err := c.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
	guarded := make(closer)
	c.Guard(guarded)
	c.Watch()
	guarded.await(t)
}

func TestWatchingLosesNothingOfTheNextRequest(t *testing.T) {
	_, client, c := connect(t, Timeouts{long, long, long})
	c.watchByReading()
	c.Unwatch() // with nothing read
	c.watchByReading()
	fmt.Fprint(client, "ne")
	c.watched <- <-c.watched // the watcher has taken a byte
	c.Unwatch()
	c.Watch()
	fmt.Fprint(client, "xt")
	c.Unwatch()
	got := make([]byte, 4)
	if _, err := io.ReadFull(c, got); err != nil || string(got) != "next" || c.Context().Err() != nil {
		t.Errorf("read %q and %v", got, err)
	}
}

func TestOnlyAnUnansweredRequestGetsTheServersOwnReply(t *testing.T) {
	_, client, c := connect(t, Timeouts{long, long, long})
	c.Send([]byte("ours "))
	fmt.Fprint(c, "spurious ")
	OnState(c, fasthttp.StateIdle)
	fmt.Fprint(c, "continue")
	c.Close()
	if got, _ := io.ReadAll(client); string(got) != "ours continue" {
		t.Errorf("the client got %q", got)
	}
}

func TestEachStateHasItsOwnReadTimeout(t *testing.T) {
	for state, timeouts := range map[fasthttp.ConnState]Timeouts{
		fasthttp.StateActive: {Header: time.Millisecond, Idle: time.Hour},
		fasthttp.StateIdle:   {Header: time.Hour, Idle: time.Millisecond},
	} {
		g, _, c := connect(t, timeouts)
		defer time.AfterFunc(long, g.Close).Stop()
		OnState(c, state)
		if _, err := c.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("in the state %v, got %v", state, err)
		}
	}
}

func TestAClientThatStopsReadingIsCut(t *testing.T) {
	_, _, c := connect(t, Timeouts{long, long, 20 * time.Millisecond})
	for sent, part := 0, make([]byte, 1<<20); c.Send(part); sent++ {
		if sent > 1000 {
			t.Fatal("a gigabyte went to a client that reads nothing")
		}
	}
	if cause := context.Cause(c.Context()); !errors.Is(cause, fault.ErrClientStalled) {
		t.Errorf("the cause is %v", cause)
	}
}

func TestLingeringLetsAClientFinishSending(t *testing.T) {
	_, client, c := connect(t, Timeouts{long, long, long})
	c.Send([]byte("refused"))
	c.Linger()
	go c.Close()
	if _, err := client.Write(make([]byte, 16<<20)); err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(client); string(got) != "refused" || err != nil {
		t.Errorf("the client got %q and %v", got, err)
	}
}

func TestAnAbortedConnectionCanStillSayWhy(t *testing.T) {
	g, client, c := connect(t, Timeouts{long, long, long})
	cause := errors.New("shutting down")
	g.Abort(cause)
	c.Send([]byte(context.Cause(c.Context()).Error()))
	g.Close()
	if got, _ := io.ReadAll(client); string(got) != cause.Error() {
		t.Errorf("the client got %q", got)
	}
}
