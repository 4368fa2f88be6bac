//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/triglot-proxy/triglot/bench/internal/report"
	"github.com/triglot-proxy/triglot/bench/internal/traffic"
)

// A proxy says how to start one. Its arguments and its config are templates over placeholders.
type proxy struct {
	name, program string
	args, env     []string
	config        string
	issueKey      []string // arguments that make the program print a key for clients
}

// placeholders are what a command line or a config template can use.
type placeholders struct {
	Listen, Upstream, Config, Model string
	Port                            int
	Format                          traffic.Format
}

const nginxConfig = `
daemon off;
worker_processes 1;
worker_rlimit_nofile 8192;
pid nginx.pid;
events { worker_connections 8192; }
http {
	access_log off;
	keepalive_requests 1000000000;
	client_max_body_size 64m;
	client_body_buffer_size 64m;
	client_body_temp_path temp; proxy_temp_path temp;
	fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
	upstream mock { server %s; keepalive 256; keepalive_requests 1000000000; }
	server {
		listen {{.Listen}} backlog=4096;
		location / {
			proxy_pass %s://mock;
			proxy_http_version 1.1;
			proxy_set_header Connection "";
			proxy_buffering off;
			proxy_ssl_protocols TLSv1.3;
		}
	}
}`

const meteredConfig = `
listen: {{.Listen}}
store: triglot.db
upstreams:
  mock: {url: "{{.Upstream}}/v1", format: {{.Format}}, api_key: sk-bench}
models:
  {{.Model}}:
    targets: [{upstream: mock, model: {{.Model}}}]
    price: {input: 3, output: 15}
`

// proxies are those that a workload compares, triglot first.
func (s *session) proxies(w workload) []proxy {
	triglot := proxy{
		name: report.Subject, program: s.binary, env: s.env,
		args: []string{"--upstream", "{{.Upstream}}/v1", "--format", "{{.Format}}", "--listen", "{{.Listen}}"},
	}
	scheme, address := s.upstreamFor(w)
	nginx := proxy{
		name: report.Baseline, program: s.nginx, args: []string{"-e", "stderr", "-p", ".", "-c", "{{.Config}}"},
		config: fmt.Sprintf(nginxConfig, address, scheme),
	}
	switch {
	case w.runCommand:
		return []proxy{triglot}
	case w.feature != nil:
		upstream := cmp.Or(w.feature.upstream, plainUpstream)
		triglot.config = "listen: {{.Listen}}\nupstreams:\n  mock: {" + upstream + " }\n"
		triglot.args = append([]string{"--config", "{{.Config}}"}, w.feature.args...)
		triglot.env = slices.Concat(triglot.env, w.feature.env)
		return []proxy{triglot, nginx}
	case w.metered:
		metered, unmetered := triglot, triglot
		metered.args, metered.config = []string{"--config", "{{.Config}}"}, meteredConfig
		metered.issueKey = []string{"keys", "add", "bench", "--balance", "1000000", "--config", "{{.Config}}"}
		unmetered.name = report.Unmetered
		return []proxy{metered, unmetered, nginx}
	}
	return append([]proxy{triglot, nginx}, s.others...)
}

func (s *session) upstreamFor(w workload) (scheme, address string) {
	if w.tls {
		return "https", s.upstream.TLS
	}
	return "http", s.upstream.Plain
}

func parsePeers(commands, configs []string) ([]proxy, error) {
	var peers []proxy
	taken := []string{"", report.Subject, report.Baseline, report.Unmetered}
	for _, flag := range commands {
		name, command, _ := strings.Cut(flag, "=")
		if command == "" || slices.Contains(taken, name) {
			return nil, fmt.Errorf("-peer %q: want NAME=command, with a name that no other proxy has", flag)
		}
		if _, err := (placeholders{}).expand(command); err != nil {
			return nil, fmt.Errorf("-peer %s: %w", name, err)
		}
		taken = append(taken, name)
		peers = append(peers, proxy{name: name, program: "/bin/sh", args: []string{"-c", "exec " + command}})
	}
	for _, flag := range configs {
		name, file, _ := strings.Cut(flag, "=")
		i := slices.IndexFunc(peers, func(p proxy) bool { return p.name == name })
		if i < 0 {
			return nil, fmt.Errorf("-peer-config %q: want NAME=file, with the name of a -peer", flag)
		}
		config, err := os.ReadFile(file)
		peers[i].config = string(config)
		if _, bad := (placeholders{}).expand(peers[i].config); errors.Join(err, bad) != nil {
			return nil, fmt.Errorf("-peer-config %s: %w", name, errors.Join(err, bad))
		}
	}
	return peers, nil
}

func (p placeholders) expand(text string) (string, error) {
	parsed, err := template.New("placeholders").Parse(text)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	err = parsed.Execute(&out, p)
	return out.String(), err
}

// prepare makes the trial's folder, writes the proxy's config there and finds it a port.
func (t *trial) prepare() (err error) {
	t.dir, err = os.MkdirTemp(t.session.dir, "")
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	scheme, address := t.session.upstreamFor(t.workload)
	port := listener.Addr().(*net.TCPAddr).Port
	t.values = placeholders{
		Listen: "127.0.0.1:" + strconv.Itoa(port), Port: port, Upstream: scheme + "://" + address,
		Format: t.route.upstream, Model: traffic.Model, Config: filepath.Join(t.dir, "config.yaml"),
	}
	config, err := t.values.expand(t.proxy.config)
	if err != nil {
		return err
	}
	return os.WriteFile(t.values.Config, []byte(config), 0o600)
}

// command runs the proxy's program in the trial's folder.
// The environment is bare, so that no key or setting of the user's reaches it.
func (t *trial) command(args ...string) *exec.Cmd {
	cmd := exec.Command(t.proxy.program)
	expand := func(to *[]string, templates []string) {
		for _, text := range templates {
			expanded, err := t.values.expand(text)
			*to, cmd.Err = append(*to, expanded), errors.Join(cmd.Err, err)
		}
	}
	cmd.Dir = t.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.dir, "SSL_CERT_FILE=" + t.session.certificateFile()}
	expand(&cmd.Args, args)
	expand(&cmd.Env, t.proxy.env)
	return cmd
}

// output runs a command to its end and returns what it printed.
func output(cmd *exec.Cmd) (string, error) {
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %.300s", cmd.Args[1], err, stderr.String())
	}
	return string(stdout), nil
}
