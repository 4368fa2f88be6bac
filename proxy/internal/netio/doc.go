// Package netio reads and writes sockets with less overhead than package net.
//
// Go tells its scheduler about every read and write in case the call blocks,
// and that wakes the runtime's monitor thread each time a frame arrives. Calls
// on a non-blocking socket never block, so on Linux they are made directly.
// Waiting and deadlines are still the runtime's.
//
// Relaying 1,000 frames that came 4 ms apart took about 1,160 context switches
// and 40 ms of CPU this way, and 3,200 and 70 ms through package net (Linux, two cores).
package netio
