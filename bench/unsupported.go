//go:build !linux

package main

import (
	"context"
	"errors"

	"github.com/triglot-proxy/triglot/bench/internal/report"
)

func measure(context.Context, options) (report.Report, error) {
	return report.Report{}, errors.New("measuring needs Linux, for its process clocks and /proc; only -from works here")
}
