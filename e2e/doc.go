// Package e2e tests triglot as its users meet it: real SDKs and plain HTTP on one
// side of a running proxy, and a strict scripted upstream on the other.
//
// Some tests need more than Go, or more time, and say so when they are skipped:
//
//	TRIGLOT_TEST_RECORDINGS=DIR   recorded provider exchanges, as DIR/FORMAT/*.json
//	TRIGLOT_TEST_CLIENTS=DIR      requests captured from coding agents, as DIR/*.json
//	-faults=10m                   how long the mixed fault test runs
//	-heavy                        5,000 open streams and 60 MiB requests, on the built binary
package e2e
