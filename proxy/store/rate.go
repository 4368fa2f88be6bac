package store

import "time"

// RateStatus is where a key stands against its rate. It is zero for a key without one.
type RateStatus struct {
	Limit      int           // requests a minute
	Remaining  int           // that could be sent at once
	Reset      time.Duration // until Remaining is back at Limit
	RetryAfter time.Duration // until a refused request would be admitted; 0 if this one was
}

// admit counts one request, by the generic cell rate algorithm: a token bucket whose whole state is
// the time at which it is full again. That fits in the key's row, so the rate holds across replicas.
func admit(rate int, fullAt, now int64) (RateStatus, int64) {
	interval := time.Minute.Microseconds() / int64(rate)
	capacity := interval * int64(rate)
	used := min(max(fullAt-now, 0), capacity) // the upper bound is for a clock that was set back
	status := RateStatus{Limit: rate}
	if over := used + interval - capacity; over > 0 {
		status.RetryAfter = time.Duration(over) * time.Microsecond
	} else {
		used += interval
	}
	status.Remaining = int((capacity - used) / interval)
	status.Reset = time.Duration(used) * time.Microsecond
	return status, now + used
}
