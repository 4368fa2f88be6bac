// Package netio reads and writes sockets with less overhead than package net.
//
// Go tells its scheduler about every read and write in case the call blocks,
// and that wakes the runtime's monitor thread each time a frame arrives. Calls
// on a non-blocking socket never block, so on Linux they are made directly.
// Waiting and deadlines are still the runtime's.
package netio
