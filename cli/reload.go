package cli

import (
	"context"
	"fmt"
	"os"
	"time"

	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/proxy/config"
)

// pollInterval is how often the files are looked at. Polling, unlike a watch,
// sees through swapped links and works on every kind of mount.
const pollInterval = 250 * time.Millisecond

// A reloader keeps a service on the latest configuration that is valid.
type reloader struct {
	*service

	load     func() (*config.Config, error)
	pending  *config.Config // loaded at the last poll, and not yet served
	failure  string         // of the last poll
	reported string
}

func (r *reloader) watch(ctx context.Context, hangUp <-chan os.Signal) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-hangUp:
			r.reloadNow()
		case <-ticker.C:
			r.poll()
		}
	}
}

func (r *reloader) reloadNow() {
	r.pending, r.reported = nil, ""
	next, err := r.load()
	if err == nil {
		err = r.apply(next)
	}
	r.report(err)
}

// poll acts only on what it has seen twice running. A file that is half
// written can be valid, and yet lack its keys.
func (r *reloader) poll() {
	if !r.config.Load().Stale() {
		return
	}
	if next := r.pending; next != nil && !next.Stale() {
		r.report(r.apply(next))
		return
	}
	var err error
	previous := r.failure
	r.pending, err = r.load()
	r.failure = fmt.Sprint(err)
	if err != nil && r.failure == previous {
		r.report(err)
	}
}

func (r *reloader) apply(next *config.Config) error {
	if err := r.server.Reload(next); err != nil {
		return err
	}
	r.config.Store(next)
	r.pending, r.reported = nil, ""
	r.log.setLevel(next.Log.Level)
	r.log.announce(zap.InfoLevel, "configuration reloaded")
	return nil
}

// report logs a failure once, however long it lasts.
func (r *reloader) report(err error) {
	if err != nil && err.Error() != r.reported {
		r.reported = err.Error()
		r.server.CountReloadFailure()
		r.log.announce(zap.ErrorLevel, "configuration not reloaded; the old one is still served", zap.Error(err))
	}
}
