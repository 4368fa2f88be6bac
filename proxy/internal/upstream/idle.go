package upstream

import (
	"bytes"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/triglot-proxy/triglot/proxy/internal/clock"
)

const (
	// longestIdle is the limit where the server has given no reason for a shorter one.
	longestIdle = time.Minute
	// shortestLearnedIdle lets a busy pool go on reusing connections, whatever it has seen.
	shortestLearnedIdle = 100 * time.Millisecond
	// learnedFor ends a limit that may have come from a restart, rather than from a timeout.
	learnedFor = 5 * time.Minute
)

// announcedIdleLimit reads a Keep-Alive header such as "timeout=5, max=100". It leaves time for a
// request to arrive before the server closes.
func announcedIdleLimit(header []byte) time.Duration {
	for parameter := range bytes.SplitSeq(header, []byte(",")) {
		name, value, _ := bytes.Cut(parameter, []byte("="))
		if !bytes.EqualFold(bytes.TrimSpace(name), []byte("timeout")) {
			continue
		}
		if seconds, err := fasthttp.ParseUint(bytes.Trim(value, ` "`)); err == nil {
			timeout := time.Duration(min(seconds, int(longestIdle/time.Second))) * time.Second
			return timeout - min(time.Second, timeout/2)
		}
	}
	return longestIdle
}

// A learnedLimit is how long connections may idle, judging by those that the server has closed.
type learnedLimit struct {
	limit time.Duration
	until clock.Instant
}

func (l *learnedLimit) at(now clock.Instant) time.Duration {
	if now < l.until {
		return l.limit
	}
	return longestIdle
}

// closedAfter notes that the server closed a connection which had been idle for no longer than this.
func (l *learnedLimit) closedAfter(idle time.Duration, now clock.Instant) {
	if limit := max(idle*3/4, shortestLearnedIdle); limit < l.at(now) {
		l.limit, l.until = limit, now.Add(learnedFor)
	}
}
