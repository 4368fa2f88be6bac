// Bench measures what triglot costs beside nginx, which only forwards bytes, and beside any other proxy.
// docs/benchmarks.md gives the method and the flags.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/triglot-proxy/triglot/bench/internal/mock"
	"github.com/triglot-proxy/triglot/bench/internal/report"
)

type options struct {
	workloads, routes, requests string
	rounds, rate                int
	duration                    time.Duration
	binary, nginx               string
	env, peers, peerConfigs     []string
	json, chart, from           string
}

// mockVariable, when set, makes this program the mock upstream of the benchmark that started it.
const mockVariable = "TRIGLOT_BENCH_MOCK"

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	if os.Getenv(mockVariable) != "" {
		return mock.Serve(pipes{os.Stdin, os.Stdout})
	}
	o, err := parseFlags(os.Args[1:])
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var results report.Report
	if o.from != "" {
		results, err = load(o.from)
	} else {
		results, err = measure(ctx, o)
	}
	if err != nil {
		return err
	}
	return publish(results, o)
}

// pipes joins the two directions between a process and its parent.
type pipes struct {
	io.Reader
	io.WriteCloser
}

func parseFlags(args []string) (options, error) {
	var o options
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	repeatable := func(list *[]string, name, usage string) {
		flags.Func(name, usage+" (repeatable)", func(value string) error {
			*list = append(*list, value)
			return nil
		})
	}
	flags.StringVar(&o.workloads, "workloads", "all", "workloads or groups of them, as a `list`")
	flags.StringVar(&o.routes, "routes", "",
		"client:upstream pairs such as chat:messages, as a `list`, or all (default: each workload's own)")
	flags.IntVar(&o.rounds, "rounds", 5, "measured rounds, after one to warm up")
	flags.DurationVar(&o.duration, "duration", 120*time.Millisecond, "how long each proxy is loaded in each round")
	flags.IntVar(&o.rate, "rate", 2000, "requests a second in the fixed-rate workload")
	flags.StringVar(&o.requests, "requests", "", "a `folder` of saved requests, for the folder workload")
	flags.StringVar(&o.binary, "binary", "", "a triglot `executable` to measure (default: build this checkout)")
	flags.StringVar(&o.nginx, "nginx", "nginx", "nginx's `executable`")
	repeatable(&o.env, "env", "`NAME=value` for triglot's environment")
	repeatable(&o.peers, "peer", "another proxy to measure: `NAME=command`, with placeholders such as {{.Port}}")
	repeatable(&o.peerConfigs, "peer-config", "`NAME=file`: a template for that peer's {{.Config}}")
	flags.StringVar(&o.json, "json", "", "write every sample to this `file`")
	flags.StringVar(&o.chart, "chart", "", "draw the chart in this SVG `file`")
	flags.StringVar(&o.from, "from", "", "measure nothing: redraw the tables and the chart from this JSON `file`")
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q: choose workloads with -workloads", flags.Arg(0))
	}
	if o.rounds < 1 || o.duration <= 0 || o.rate < 1 || o.rate > 1e6 {
		return o, errors.New("-rounds, -duration and -rate must be positive, and -rate at most a million")
	}
	return o, nil
}

func load(path string) (report.Report, error) {
	var results report.Report
	data, err := os.ReadFile(path)
	if err != nil {
		return results, err
	}
	if err := json.Unmarshal(data, &results); err != nil {
		return results, fmt.Errorf("%s: %w", path, err)
	}
	if len(results.Rows) == 0 {
		return results, fmt.Errorf("%s holds no results", path)
	}
	return results, nil
}

func publish(results report.Report, o options) error {
	fmt.Print(results.Markdown())
	var errs []error
	if o.json != "" {
		data, err := json.MarshalIndent(results, "", " ")
		errs = append(errs, err, os.WriteFile(o.json, append(data, '\n'), 0o644))
	}
	if o.chart != "" {
		errs = append(errs, os.WriteFile(o.chart, []byte(results.Chart()), 0o644))
	}
	if results.Failed() {
		errs = append(errs, errors.New("triglot or nginx failed a workload: see the list above"))
	}
	return errors.Join(errs...)
}
