package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/proxy"
	"github.com/triglot-proxy/triglot/proxy/config"
)

func serve(cmd *cobra.Command, s *settings) error {
	cfg, err := s.load()
	if errors.Is(err, config.ErrNoUpstream) {
		return fmt.Errorf("%w\n'triglot demo' needs neither, and 'triglot --help' has examples", err)
	} else if err != nil {
		return err
	}
	// Printing an error can block on the same pipe as the log, and a signal must still end that.
	defer signal.Reset(stopSignals...)
	log := newLogger(cmd.ErrOrStderr(), cfg.Log)
	defer log.close()
	// Without a container's cap, there is nothing to follow and nothing to report.
	_, _ = memlimit.Set()

	// Asked for before anything listens: until then, a signal kills outright.
	stop, hangUp := notify(stopSignals...), notify(syscall.SIGHUP)
	svc, err := start(cfg, log)
	if err != nil {
		return err
	}
	svc.announce()
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	go (&reloader{service: svc, load: s.load}).watch(ctx, hangUp)
	return svc.runUntil(stop)
}

var stopSignals = []os.Signal{os.Interrupt, syscall.SIGTERM}

func notify(signals ...os.Signal) <-chan os.Signal {
	c := make(chan os.Signal, len(signals))
	signal.Notify(c, signals...)
	return c
}

// A service is the proxy on its listeners.
type service struct {
	server      *proxy.Server
	log         *logger
	config      atomic.Pointer[config.Config] // the one being served
	main, admin net.Listener                  // admin may be nil
	failed      chan error                    // a listener has stopped
}

func start(cfg *config.Config, log *logger) (*service, error) {
	svc := &service{log: log, failed: make(chan error, 2)}
	svc.config.Store(cfg)
	err := svc.listen(cfg)
	if err == nil {
		svc.server, err = proxy.New(cfg, log.Logger)
	}
	if err != nil {
		for _, ln := range []net.Listener{svc.main, svc.admin} {
			if ln != nil {
				ln.Close()
			}
		}
		return nil, err
	}
	go func() { svc.failed <- svc.server.Serve(svc.main) }()
	if svc.admin != nil {
		go func() { svc.failed <- svc.server.ServeAdmin(svc.admin) }()
	}
	return svc, nil
}

func (svc *service) listen(cfg *config.Config) (err error) {
	svc.main, err = proxy.Listen(cfg.Listen)
	if err != nil {
		return fmt.Errorf("%w; --listen chooses another address", err)
	}
	if cfg.AdminListen != "" {
		svc.admin, err = proxy.Listen(cfg.AdminListen)
		if err != nil {
			return fmt.Errorf("admin_listen: %w", err)
		}
	}
	return nil
}

func (svc *service) announce() {
	cfg := svc.config.Load()
	fields := []zap.Field{zap.Stringer("address", svc.main.Addr())}
	if svc.admin != nil {
		fields = append(fields, zap.Stringer("admin", svc.admin.Addr()))
	}
	var upstreams []string
	for _, u := range cfg.Upstreams {
		upstreams = append(upstreams, u.Name+"("+u.FormatAs(u.Dialect).String()+")")
	}
	fields = append(fields, zap.Bool("tls", cfg.Certificate != nil),
		zap.String("upstreams", strings.Join(upstreams, ",")), zap.String("version", buildVersion()))
	svc.log.announce(zap.InfoLevel, "listening", fields...)
	if ledger := svc.server.Ledger(); ledger != nil && !ledger.Issued() && cfg.KeyRequired && len(cfg.Keys) == 0 {
		svc.log.announce(zap.WarnLevel, "the store holds no key, so every request is refused: "+
			"issue one with 'triglot keys add', or set allow_keyless")
	}
}

// runUntil serves until a signal, and then drains. A second signal ends the drain.
func (svc *service) runUntil(stop <-chan os.Signal) error {
	// Losing the log's reader must not end the streams.
	signal.Ignore(syscall.SIGPIPE)
	var failure error
	select {
	case <-stop:
	case err := <-svc.failed:
		failure = fmt.Errorf("stopped serving: %w", err)
	}

	drain := svc.config.Load().Timeouts.Drain
	svc.log.announce(zap.InfoLevel, "draining", zap.Duration("limit", drain))
	ctx, cancel := context.WithTimeout(context.Background(), drain)
	defer cancel()
	go func() {
		select {
		case <-stop:
			cancel()
		case <-ctx.Done():
		}
	}()
	if err := svc.server.Shutdown(ctx); err != nil {
		svc.log.Warn("some requests did not finish", zap.Error(err))
	}
	svc.log.Info("stopped")
	return failure
}
