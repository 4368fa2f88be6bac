package e2e

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
)

var heavy = flag.Bool("heavy", false, "run the tests that need gigabytes of memory and 20,000 descriptors")

// binary builds the program and serves the rig from it. It returns a function that reads its peak resident size in MiB.
func (r *rig) binary() (peak func() int) {
	if !*heavy || runtime.GOOS != "linux" {
		r.Skip("run with -heavy, on Linux")
	}
	folder := r.TempDir()
	program, file := filepath.Join(folder, "triglot"), filepath.Join(folder, "config.yaml")
	if output, err := exec.CommandContext(r.Context(), "go", "build", "-o", program, "..").CombinedOutput(); err != nil {
		r.Fatalf("%v: %s", err, output)
	}
	r.check(os.WriteFile(file, []byte(r.settings), 0o600))
	command := exec.CommandContext(r.Context(), program, "--config", file, "--listen", "127.0.0.1:0")
	command.Env, command.Stderr = []string{"GOMEMLIMIT=921MiB"}, r.logs // as it sets for itself under a cap of 1 GiB
	r.check(command.Start())
	r.Cleanup(func() { _ = command.Wait() }) // the end of the test kills it
	r.eventually("it listens", func() bool { return len(r.logs.lines(`"listening"`)) > 0 })
	r.address = body(r.logs.lines(`"listening"`)[0]).get("address").Str
	r.up.Forget()
	return func() (kib int) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", command.Process.Pid))
		r.check(err)
		_, line, _ := strings.Cut(string(status), "VmHWM:")
		_, err = fmt.Sscan(line, &kib)
		r.check(err)
		return kib >> 10
	}
}

func TestFiveThousandOpenStreams(t *testing.T) {
	const streams = 5000
	r := newRig(t, route{messages, chat}, true)
	peak := r.binary()
	var open atomic.Int64
	release := make(chan struct{})
	r.up.Always(fake.Func(func(w http.ResponseWriter, request *fake.Request) {
		first, rest := halves(chat, request.Parts[0].Text)
		fake.Events(first...).Respond(w, request)
		open.Add(1)
		<-release
		fake.Send(w, rest...)
	}))
	var clients sync.WaitGroup
	for i := 0; i < streams && !r.Failed(); i++ {
		clients.Go(func() {
			marker := fmt.Sprint("stream ", i)
			got, err := r.try(http.MethodPost, r.endpoint(), string(r.complete(r.request(user(marker)))))
			if err != nil || got.fold(r.client) != nil || got.Text != marker {
				r.Errorf("%s: %v: %.300s", marker, err, got.raw)
			}
		})
		for int64(i)-open.Load() > 100 && !r.Failed() { // stay within the listeners' backlogs
			time.Sleep(time.Millisecond)
		}
	}
	for open.Load() < streams && !r.Failed() {
		time.Sleep(time.Millisecond)
	}
	close(release)
	clients.Wait()
	t.Logf("peak resident size with %d streams open: %d MiB", streams, peak())
}

func TestSixtyMiBRequestsFitInOneGiB(t *testing.T) {
	for _, on := range (routes{{messages, chat}, {responses, messages}, {chat, chat}}) {
		t.Run(on.String(), func(t *testing.T) {
			r := newRig(t, on, false)
			peak := r.binary()
			request := string(r.complete(r.request(user("Look."), image("data:image/png;base64,"+strings.Repeat("QUJD", 15<<20)))))
			r.oneThenFifty(request, "ok", peak)
		})
	}
}

func TestThirtyMiBRepliesFitInOneGiB(t *testing.T) {
	r := newRig(t, route{messages, chat}, false)
	peak := r.binary()
	text := strings.Repeat("QUJD", 30<<18)
	reply := []byte(`{"choices":[{"message":{"role":"assistant","content":"` + text + `"},"finish_reason":"stop"}]}`)
	r.up.Always(fake.Func(func(w http.ResponseWriter, _ *fake.Request) { _, _ = w.Write(reply) })) // one that is shed is cut off
	r.oneThenFifty(string(r.complete(r.request(user("Draw.")))), text, peak)
}

// oneThenFifty sends a request alone, then fifty times at once, then alone again.
func (r *rig) oneThenFifty(request, answer string, peak func() int) {
	equal(r, "one is answered", r.post(request).Text == answer, true)
	r.Logf("peak resident size after one: %d MiB", peak())

	var served, shed atomic.Int64
	var clients sync.WaitGroup
	for range 50 {
		clients.Go(func() {
			switch got, err := r.try(http.MethodPost, r.endpoint(), request); {
			case got.status == http.StatusOK:
				served.Add(1)
			case got.status == http.StatusServiceUnavailable && got.header.Get("Retry-After") != "":
				shed.Add(1)
			default:
				r.Errorf("neither served nor shed: %v: %d %s", err, got.status, got.raw)
			}
		})
	}
	clients.Wait()
	equal(r, "one is answered afterwards", r.post(request).Text == answer, true)
	r.Logf("peak resident size after fifty at once (%d served, %d shed): %d MiB", served.Load(), shed.Load(), peak())
	if served.Load() == 0 || peak() >= 1024 {
		r.Error("want some served, in less than 1 GiB")
	}
}
