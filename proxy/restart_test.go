package proxy

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func TestARequestOnAnOpenConnectionIsServedDuringTheDrain(t *testing.T) {
	resume := make(chan struct{})
	r := before(t, newMock(t, func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("X-Request-Id") == "slow" {
			<-resume
		}
		answering(200, chatAnswer)(w, request)
	}), "")
	unused := r.dial("")
	slow := r.dial(rawHead("1.1", len(question), "X-Request-Id: slow\r\n") + question)
	eventually(t, "one is open", func() bool { return r.open.Load() == 1 })
	stopped := make(chan error)
	go func() { stopped <- r.Shutdown(t.Context()) }()
	eventually(t, "the drain begins", r.draining.Load)
	fmt.Fprint(unused, rawPost(question))
	if a := unused.answer().want(200, "hello"); !a.Close {
		t.Errorf("the connection was kept: %v", a.Header)
	}
	close(resume)
	slow.answer().want(200, "hello")
	if err := <-stopped; err != nil {
		t.Error(err)
	}
}

// startNginx returns the address of an nginx that balances between two replicas. Extra lines go in the
// upstream block, and in the location.
func startNginx(t *testing.T, first, second, inUpstream, inLocation string) string {
	binary, err := exec.LookPath("nginx")
	if err != nil {
		binary, err = exec.LookPath("/usr/sbin/nginx")
	}
	if err != nil {
		t.Skip("nginx is not installed")
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	free.Close()
	dir, address := t.TempDir(), free.Addr().String()
	settings := fmt.Sprintf(`daemon off; master_process off; pid pid; events {}
http {
  access_log off;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  upstream localhost { server %s fail_timeout=0; server %s fail_timeout=0; %s }
  server { listen %s; location / { proxy_pass http://localhost; %s } }
}`, first, second, inUpstream, address, inLocation)
	if err := os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	nginx := exec.Command(binary, "-p", dir, "-c", "nginx.conf", "-e", "errors")
	if err := nginx.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = nginx.Process.Signal(syscall.SIGTERM)
		_ = nginx.Wait()
		if log, _ := os.ReadFile(filepath.Join(dir, "errors")); t.Failed() {
			t.Logf("nginx logged:\n%s", log)
		}
	})
	eventually(t, "nginx listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return address
}

// nginx tries the other replica only if it could not connect. Its fail_timeout is turned off
// here so that a replica is back in use at once, and can be restarted under load again.
func TestRestartingAReplicaBehindNginxLosesNoRequest(t *testing.T) {
	for name, settings := range map[string][2]string{
		"a connection for each request": {},
		"keepalive":                     {"keepalive 8;", `proxy_http_version 1.1; proxy_set_header Connection "";`},
	} {
		t.Run(name, func(t *testing.T) {
			up := newMock(t, late(20*time.Millisecond))
			steady, restarted := before(t, up, ""), before(t, up, "")
			address := restarted.address
			front := *steady
			front.address = startNginx(t, steady.address, address, settings[0], settings[1])

			var done atomic.Bool
			var clients sync.WaitGroup
			defer clients.Wait()
			defer done.Store(true)
			for range 16 {
				clients.Go(func() { askUntil(t, &front, &done) })
			}
			for range 3 {
				eventually(t, "the replica is in use", func() bool { return restarted.Totals().Requests > 20 })
				if err := restarted.Shutdown(t.Context()); err != nil {
					t.Fatal(err)
				}
				restarted = before(t, up, "")
				listenOn(t, address, restarted.Serve)
			}
		})
	}
}

func askUntil(t *testing.T, r *rig, done *atomic.Bool) {
	for !done.Load() {
		response, err := r.begin(t.Context(), http.MethodPost, messagesPath, strings.NewReader(streamQuestion))
		if err != nil {
			t.Error(err)
			return
		}
		if a := readAnswer(t, response); !strings.Contains(a.body, "message_stop") {
			t.Errorf("a request was lost: %d %.200s", a.StatusCode, a.body)
		}
	}
}
