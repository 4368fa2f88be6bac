//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/triglot-proxy/triglot/bench/internal/mock"
	"github.com/triglot-proxy/triglot/bench/internal/report"
	"github.com/triglot-proxy/triglot/bench/internal/traffic"
)

// A trial is one proxy in one scene: its process, the calls made to it and the figures from each round.
type trial struct {
	*scene
	proxy proxy

	dir     string // empty until started
	values  placeholders
	process *process
	charged time.Duration // the CPU time that earlier rounds account for
	to      endpoint
	calls   []call

	rounds   [][]float64
	requests int // made by keepBusy
	failure  error
}

func (t *trial) round(keep bool) {
	if t.failure != nil {
		return
	}
	figures, err := t.play()
	t.failure = err
	if keep {
		t.rounds = append(t.rounds, figures)
	}
	if t.workload.restart {
		t.stop()
	}
}

func (t *trial) play() ([]float64, error) {
	var demands mock.Demands
	if f := t.feature(); f != nil {
		demands = f.demands
	}
	if err := t.session.upstream.Demand(demands); err != nil {
		return nil, err
	}
	if t.dir == "" {
		err := t.start()
		if err != nil && strings.Contains(err.Error(), "already in use") { // another program took the port first
			t.stop()
			err = t.start()
		}
		if err != nil {
			return nil, err
		}
	}
	return t.workload.measure(t)
}

// feature is the workload's, if this proxy has it on.
func (t *trial) feature() *feature {
	if t.proxy.name != report.Subject {
		return nil
	}
	return t.workload.feature
}

// confirmFeature fails a trial whose figures are not those of its feature at work.
func (t *trial) confirmFeature() {
	f := t.feature()
	if f == nil || t.failure != nil {
		return
	}
	counts, err := t.session.upstream.Counts()
	switch {
	case err != nil:
		t.failure = err
	case counts.Unmet > int64(t.requests/10): // a lesson is learnt from a few
		t.failure = fmt.Errorf("the upstream refused %d times in %d requests", counts.Unmet, t.requests)
	case f.confirm != nil:
		t.failure = f.confirm(t)
	}
}

func (t *trial) result(row int) report.Result {
	result := report.Result{Route: report.Route(t.route.String()), Proxy: t.proxy.name}
	if t.failure != nil {
		result.Failure = t.failure.Error()
		return result
	}
	for _, figures := range t.rounds {
		result.Samples = append(result.Samples, figures[row])
	}
	return result
}

func (t *trial) summary() string {
	if t.failure != nil {
		return "failed"
	}
	return report.Figure(t.result(0).Median(), t.workload.rows[0].Unit)
}

// start leaves the proxy running, with one request answered correctly.
func (t *trial) start() error {
	if err := t.prepare(); err != nil || t.workload.runCommand {
		return err
	}
	t.to = endpoint{address: t.values.Listen, key: "sk-bench", forwards: t.proxy.name == report.Baseline}
	if t.proxy.issueKey != nil {
		key, err := output(t.command(t.proxy.issueKey...))
		if err != nil {
			return err
		}
		t.to.key = strings.TrimSpace(key)
	}
	if err := t.launch(); err != nil {
		return err
	}
	bodies := t.bodies
	if t.workload.setUp != nil && !t.to.forwards {
		var err error
		bodies, err = t.workload.setUp(t)
		if err != nil {
			return err
		}
	}
	t.calls = nil
	for _, body := range bodies {
		t.calls = append(t.calls, t.newCall(body, t.to))
	}
	if len(t.calls) == 0 {
		return errors.New("there is no request to send on this route")
	}
	if t.workload.held > 0 {
		return t.heldStreams(1, nil, nil)
	}
	_, err := t.to.once(t.calls[0])
	return err
}

func (t *trial) stop() {
	if t.process != nil {
		t.process.stop()
	}
	_ = os.RemoveAll(t.dir) // logs grow fast; the session removes whatever is left
	t.process, t.dir, t.charged = nil, "", 0
}

// launch waits for the proxy to answer, and a little longer for it to list the model,
// which some learn of after they listen.
func (t *trial) launch() error {
	log, err := os.Create(filepath.Join(t.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := t.command(t.proxy.args...)
	cmd.Stdout, cmd.Stderr = log, log
	t.process, err = startProcess(cmd)
	if err != nil {
		return err
	}
	for start, unlisted := time.Now(), 0; time.Since(start) < patience; {
		models, err := t.to.listModels()
		if err == nil {
			if unlisted++; strings.Contains(models, traffic.Model) || unlisted > 200 {
				return nil
			}
		}
		select {
		case <-t.process.exited:
			said, _ := os.ReadFile(log.Name())
			return fmt.Errorf("the proxy ended at start, saying %q", said[max(0, len(said)-300):])
		case <-time.After(5 * time.Millisecond):
		}
	}
	return errors.New("the proxy does not answer on its port")
}

func (e endpoint) listModels() (string, error) {
	request, err := http.NewRequest(http.MethodGet, "http://"+e.address+"/v1/models", nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+e.key)
	request.Close = true
	response, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
