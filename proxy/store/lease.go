package store

import "time"

// A process's reservations are a lease that it keeps renewing. They last as long as it does,
// however long a stream runs, and lapse soon after a crash.
//
// Leases run on a clock in the database that stops when no process can write. An outage therefore
// does not make a live replica look like one that has crashed.
const (
	leaseTime    = 15 * time.Second
	leaseRenewal = 3 * time.Second

	// leaseClock reads the clock, which runs for at most 4 s after a beat.
	leaseClock = "clock + {least}({now} - at, 4000000)"
	beat       = "UPDATE heartbeat SET clock = " + leaseClock + ", at = {now}"
)
