//go:build linux

package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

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

	rounds  [][]float64
	failure error
}

func (t *trial) round(keep bool) {
	if t.failure == nil && t.dir == "" {
		t.failure = t.start()
	}
	if t.failure != nil {
		return
	}
	var figures []float64
	if figures, t.failure = t.workload.measure(t); keep {
		t.rounds = append(t.rounds, figures)
	}
	if t.workload.restart {
		t.stop()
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
	if err := t.prepare(); err != nil || t.workload.command {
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
		if bodies, err = t.workload.setUp(t); err != nil {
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

// launch waits for the proxy to answer, and a little longer for it to list the model, which some learn of after they listen.
func (t *trial) launch() error {
	log, err := os.Create(filepath.Join(t.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := t.command(t.proxy.args...)
	cmd.Stdout, cmd.Stderr = log, log
	if t.process, err = startProcess(cmd); err != nil {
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

// buildChain has the proxy store the conversation turn by turn, and returns a request that only names the last turn.
func buildChain(t *trial) ([][]byte, error) {
	previous, upstream := "", t.session.upstream
	for i, turn := range t.conversation.Turns {
		earlier := *t.scene
		earlier.script = mock.Script{Format: t.route.upstream, Reply: traffic.Reply{Serial: i + 1, Deltas: []string{turn.Answer}}}
		if err := upstream.Play(earlier.script); err != nil {
			return nil, err
		}
		body := traffic.Conversation{Question: turn.Question, PreviousID: previous}.Body(traffic.Responses)
		reply, err := t.to.once(earlier.newCall(body, t.to))
		if err != nil {
			return nil, errors.Join(err, upstream.Play(t.script))
		}
		previous = gjson.Get(reply, "id").Str
	}
	last := traffic.Conversation{Question: t.conversation.Question, PreviousID: previous}
	return [][]byte{last.Body(traffic.Responses)}, upstream.Play(t.script)
}

// dropRefused takes from the scene the saved requests that triglot refuses on this route. It goes first, so all proxies get the same ones.
func dropRefused(t *trial) ([][]byte, error) {
	if t.proxy.name == report.Subject {
		all := len(t.bodies)
		t.bodies = slices.DeleteFunc(slices.Clone(t.bodies), func(body []byte) bool {
			_, err := t.to.once(t.newCall(body, t.to))
			status, ok := errors.AsType[statusError](err)
			return ok && status.code < http.StatusInternalServerError
		})
		t.session.notes = append(t.session.notes, fmt.Sprintf("`%s` on %s: the %d of %d requests that triglot accepts", t.workload, t.route, len(t.bodies), all))
	}
	return t.bodies, nil
}
