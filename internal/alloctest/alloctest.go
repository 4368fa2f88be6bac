// Package alloctest helps the tests that count allocations.
package alloctest

import (
	"runtime/debug"
	"slices"
	"testing"
)

// SkipUnderRace skips a test whose count depends on pools, which drop what they are given under the race detector.
func SkipUnderRace(t *testing.T) {
	t.Helper()
	info, _ := debug.ReadBuildInfo()
	if slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector makes pools drop what they are given")
	}
}
