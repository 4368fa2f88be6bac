package e2e

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

var faultsFor = flag.Duration("faults", 3*time.Second, "how long the mixed fault test runs")

const faultClients = 12

// A request's text names its marker, and what is to go wrong.
var (
	markerPattern = regexp.MustCompile(`mark[0-9]+z`)
	plans         = strings.Fields("none none none none none none refuse reset stall garbage cut error hangup")
)

func markedAnswer(marker string) fake.Answer {
	// Lengths differ, so that a recycled buffer would show its last user's tail.
	words := strings.Repeat(marker+" é\n", 1+int(marker[len(marker)-2]-'0')*40)
	return fake.Say(fake.Reasoning(marker), fake.Text(words), fake.Call("call_"+marker, "f", `{"z":"`+marker+`"}`))
}

func misbehave(w http.ResponseWriter, request *fake.Request) {
	words := strings.Fields(request.Parts[0].Text)
	marker, plan := words[0], words[1]
	var answer fake.Responder = markedAnswer(marker)
	frames := markedAnswer(marker).Frames(request.Format)
	start := slices.Clip(frames[:rand.IntN(len(frames)-3)])
	switch {
	case slices.ContainsFunc(markerPattern.FindAllString(string(request.Body), -1), func(m string) bool { return m != marker }):
		answer = fake.Failure(request.Format, http.StatusBadRequest, "mixed request: "+string(request.Body))
	case plan == "refuse":
		answer = fake.Failure(request.Format, http.StatusInternalServerError, marker)
	case plan == "reset":
		answer = abort(start...)
	case plan == "stall":
		answer = stall(nil, start...)
	case plan == "garbage":
		answer = fake.Events(append(start, "data: {\"\xff"+marker+"\n\n\x00\x01 garbage")...)
	case plan == "cut":
		answer = fake.Events(start...)
	case plan == "error":
		answer = fake.Events(append(start, fake.FailureFrames(request.Format, marker)...)...)
	}
	answer.Respond(w, request)
}

// A storm is one proxy in front of an upstream of each format.
type storm struct {
	*rig
	upstreams []*fake.Server
	serial    atomic.Int64
	mu        sync.Mutex
	outcomes  map[string]int
}

func newStorm(t *testing.T) *storm {
	s := &storm{rig: newRig(t, route{chat, chat}, false), outcomes: map[string]int{}}
	s.logs.discard = true
	s.settings = `{"timeouts":{"idle":"300ms","keep_alive":"20ms","hold":"50ms"},"limits":{"stored_responses":"1MiB","reasoning_cache":"256KiB"}}`
	for _, format := range wirecheck.Formats {
		up := fake.Start(t, format)
		up.Forget()
		up.Always(fake.Func(misbehave))
		s.upstreams = append(s.upstreams, up)
		s.configure("upstreams."+format, fmt.Sprintf(`{"url":%q,"format":%q}`, up.URL, format))
		s.configure("models."+format, fmt.Sprintf(`{"targets":[{"upstream":%q}]}`, format))
	}
	s.url()
	return s
}

// visit makes one request, and says how it ended.
func (s *storm) visit(on route) (outcome string, err error) {
	r := *s.rig
	r.route, r.model, r.stream = on, on.upstream, rand.IntN(3) > 0
	marker, plan := fmt.Sprintf("mark%dz", s.serial.Add(1)), plans[rand.IntN(len(plans))]
	request := string(r.complete(r.tools(r.request(user(marker+" "+plan+strings.Repeat(" "+marker, rand.IntN(2000)))), "f")))
	if plan == "hangup" {
		ctx, cancel := context.WithTimeout(r.Context(), rand.N(10*time.Millisecond))
		defer cancel()
		if response, err := r.open(ctx, http.MethodPost, r.endpoint(), request); err == nil {
			_, _ = io.CopyN(io.Discard, response.Body, rand.Int64N(2000)) // may well be cut short
			response.Body.Close()
		}
		return plan, nil
	}
	got, err := r.try(http.MethodPost, r.endpoint(), request)
	if err != nil {
		return "", fmt.Errorf("%s: %w", plan, err)
	}
	for _, found := range markerPattern.FindAllString(fmt.Sprint(got.header, got.raw), -1) {
		if found != marker {
			return "", fmt.Errorf("the reply to %s holds %s: %.2000s", marker, found, got.raw)
		}
	}
	if err := got.fold(r.client); err != nil {
		return "", fmt.Errorf("%s: %w", plan, err)
	}
	switch want := markedAnswer(marker).Folded(); {
	case got.Stop == wirecheck.Failed && (got.streamed() || got.status >= http.StatusInternalServerError):
		return "failed: " + plan, nil // even with no plan, since the upstreams restart
	case plan == "none" && got.status == http.StatusOK && fmt.Sprint(got.Folded) == fmt.Sprint(want):
		return on.String(), nil
	}
	return "", errors.New(plan + " ended in " + got.raw)
}

// blow runs traffic, reloads and restarts for a while, and until every route has served a request.
func (s *storm) blow(duration time.Duration) {
	var clients sync.WaitGroup
	var calm atomic.Bool
	for range faultClients {
		clients.Go(func() {
			for !calm.Load() {
				on := all[rand.IntN(len(all))]
				outcome, err := s.visit(on)
				if err != nil {
					s.Errorf("%s: %v", on, err)
					return
				}
				s.mu.Lock()
				s.outcomes[outcome]++
				s.mu.Unlock()
			}
		})
	}
	start, operator := time.Now(), *s.rig // the clients are reading the original
	for i := 0; !s.Failed() && (time.Since(start) < duration || !s.servedEveryRoute()); i++ {
		time.Sleep(150 * time.Millisecond)
		s.upstreams[i%3].CloseClientConnections()
		operator.configure("upstreams.chat.headers.X-Generation", fmt.Sprintf("g%d", i))
		if err := s.server.Reload(operator.config()); err != nil {
			s.Error(err)
		}
		if time.Since(start) > duration+patience {
			s.Error("some route never served a request")
		}
	}
	calm.Store(true)
	clients.Wait()
	s.http.CloseIdleConnections()
}

func (s *storm) servedEveryRoute() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !slices.ContainsFunc(all, func(on route) bool { return s.outcomes[on.String()] == 0 })
}

type footprint struct{ goroutines, descriptors, heapKiB int }

var goroutinePattern = regexp.MustCompile(`(?m)^goroutine [0-9]+`)

func goroutines() []string {
	var stacks strings.Builder
	_ = pprof.Lookup("goroutine").WriteTo(&stacks, 2) // a Builder never fails
	return goroutinePattern.FindAllString(stacks.String(), -1)
}

// measure leaves out the goroutines of earlier tests, whose ending would hide a leak.
func measure(earlier []string) footprint {
	own := slices.DeleteFunc(goroutines(), func(id string) bool { return slices.Contains(earlier, id) })
	runtime.GC()
	runtime.GC() // empties the pools
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	descriptors, _ := os.ReadDir("/dev/fd") // none on Windows
	return footprint{len(own), len(descriptors), int(memory.HeapAlloc >> 10)}
}

func TestMixedFaultsLeakNothing(t *testing.T) {
	earlier := goroutines()
	s := newStorm(t)
	s.do(http.MethodGet, "/healthz", "")
	before := measure(earlier)
	s.blow(*faultsFor)
	for _, outcome := range slices.Sorted(maps.Keys(s.outcomes)) {
		t.Logf("%7d %s", s.outcomes[outcome], outcome)
	}

	// Idle workers and pooled connections linger, and a short run does not wait for them to expire.
	spare, wait := 2, 5*time.Minute
	if *faultsFor < time.Minute {
		spare, wait = 4*faultClients, patience
	}
	var now footprint
	for deadline := time.Now().Add(wait); ; time.Sleep(200 * time.Millisecond) {
		now = measure(earlier)
		if now.goroutines <= before.goroutines+spare && now.descriptors <= before.descriptors+spare && now.heapKiB <= before.heapKiB+8<<10 {
			break
		}
		if time.Now().After(deadline) {
			t.Error("the process has not returned to where it began")
			break
		}
	}
	t.Logf("before %+v, after %+v", before, now)
}
