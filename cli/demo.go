package cli

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/demo"
	"github.com/triglot-proxy/triglot/translate"
)

const (
	demoQuestion = "What does triglot do?"
	demoPace     = 15 * time.Millisecond

	// demoConfig takes the scripted upstream's address. Its prices are made up.
	demoConfig = `
store: ":memory:"
allow_keyless: true
upstreams:
  scripted: {url: "http://%s/v1", format: chat, pass_key: false}
models:
  demo: {aliases: ["*"], context_window: 200000, price: {input: 3, cached_input: 0.3, output: 15}}
  demo-large: {aliases: [smart], context_window: 1000000, price: {input: 5, cached_input: 0.5, output: 25}}
  demo-small: {aliases: [fast, cheap], context_window: 128000, price: {input: 0.25, cached_input: 0.05, output: 2}}
`
)

// demoRequests ask the question in each format, and say where its answer is.
var demoRequests = []struct {
	format       translate.Format
	title        string
	body, answer string
}{
	{
		translate.Chat, "OpenAI Chat Completions",
		`{"model":"demo","messages":[{"role":"user","content":"` + demoQuestion + `"}]}`,
		"choices.0.message.content",
	},
	{
		translate.Messages, "Anthropic Messages",
		`{"model":"demo","max_tokens":200,"messages":[{"role":"user","content":"` + demoQuestion + `"}]}`,
		`content.#(type=="text").text`,
	},
	{
		translate.Responses, "OpenAI Responses",
		`{"model":"demo","input":"` + demoQuestion + `"}`,
		`output.#(type=="message").content.0.text`,
	},
}

func newDemoCommand() *cobra.Command {
	var s settings
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Try the proxy on a scripted upstream, with no key and no network",
		Long: `Start the proxy in front of a built-in scripted upstream, ask one question in all
three formats, and keep serving, with sample data in the browser console. It needs no
key and no network, and writes no file.`,
		Example: "  triglot demo\n  triglot demo --listen 127.0.0.1:9000",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return runDemo(cmd, s.sources()) },
	}
	s.addListenFlag(cmd)
	return cmd
}

func runDemo(cmd *cobra.Command, sources config.Sources) error {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	upstream := &http.Server{Handler: demo.Handler(demoPace), ReadHeaderTimeout: time.Minute}
	go func() { _ = upstream.Serve(ln) }() // if it stops, the proxy says so to each request
	defer upstream.Close()

	sources.Document = fmt.Appendf(nil, demoConfig, ln.Addr())
	sources.Getenv = func(name string) string {
		if name != config.VariablePrefix+"LISTEN" {
			return "" // the others describe a real set-up
		}
		return os.Getenv(name)
	}
	cfg, err := load(sources)
	if err != nil {
		return err
	}
	cfg.AllowAnonymous = true // the sample key is for the console's account page; any other works too
	log := newLogger(cmd.ErrOrStderr(), cfg.Log)
	defer log.close()
	stop := notify(stopSignals...)
	svc, err := start(cfg, log)
	if err != nil {
		return err
	}
	key, err := demo.IssueSampleKey(svc.server.Ledger(), cfg.Models)
	if err != nil {
		return err
	}
	if err := showDemo(cmd.Context(), cmd.OutOrStdout(), svc.main.Addr(), key); err != nil {
		return err
	}
	svc.announce()
	return svc.runUntil(stop)
}

func showDemo(ctx context.Context, out io.Writer, addr net.Addr, key string) error {
	base, curl := "http://localhost", "curl --unix-socket "+shellQuote(addr.String())
	if tcp, ok := addr.(*net.TCPAddr); ok {
		base, curl = "http://"+tcp.String(), "curl"
		if tcp.IP.IsUnspecified() {
			base = fmt.Sprintf("http://127.0.0.1:%d", tcp.Port)
		}
	}
	client := &http.Client{Timeout: time.Minute, Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, addr.Network(), addr.String())
		},
	}}

	fmt.Fprintf(out, "triglot is serving %s in front of a scripted Chat Completions upstream.\n"+
		"One question, asked in three formats:\n", base)
	for _, r := range demoRequests {
		url := base + "/v1" + r.format.Path(translate.Generate)
		reply, err := postJSON(ctx, client, url, r.body)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "\n%s\n  %s %s -H 'Content-Type: application/json' \\\n    -d %s\n  > %s\n",
			r.title, curl, url, shellQuote(r.body), gjson.GetBytes(reply, r.answer).Str)
	}
	fmt.Fprintf(out, `
Paste one into another terminal. Add "stream":true to watch it stream, ask it to
think to see reasoning, or declare a tool to get a call. For an SDK:

  export OPENAI_BASE_URL=%[1]s/v1 OPENAI_API_KEY=demo
  export ANTHROPIC_BASE_URL=%[1]s ANTHROPIC_API_KEY=demo

Or try it in a browser. The key has a made-up balance and history, for the usage page:

  Console:    %[1]s/console
  Sample key: %[2]s

For a real model: triglot --upstream URL. Ctrl-C stops the demo.

`, base, key)
	return nil
}

func postJSON(ctx context.Context, client *http.Client, url, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s: %s", url, response.Status, reply)
	}
	return reply, err
}

func shellQuote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
