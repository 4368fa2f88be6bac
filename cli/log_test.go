package cli

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"

	"github.com/triglot-proxy/triglot/proxy/config"
)

const hostileText = "a\n\x1b[2J\u009b\u202e status=200"

func TestTextLogKeepsClientTextAsText(t *testing.T) {
	var out bytes.Buffer
	log := newLogger(&out, config.Log{Level: "info", Format: "text"})
	log.Info("request", zap.String("model", hostileText), zap.String("id", "größe"), zap.Int("status", 400), zap.Duration("took", 1540*time.Microsecond))
	log.close()
	_, got, _ := strings.Cut(out.String(), " ")
	if want := `INFO request model="a\n\x1b[2J\u009b\u202e status=200" id=größe status=400 took=1.5ms` + "\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestJSONLogHasEveryLine(t *testing.T) {
	const lines = 1000
	var out bytes.Buffer
	log := newLogger(&out, config.Log{Level: "warn", Format: "auto"})
	log.Info("request")
	log.setLevel("info")
	for range lines {
		log.Info("request", zap.String("model", hostileText))
	}
	log.close()
	var got int
	for line := range strings.Lines(out.String()) {
		got++
		if !gjson.Valid(line) || gjson.Get(line, "model").Str != hostileText {
			t.Fatalf("line %d: %s", got, line)
		}
	}
	if got != lines {
		t.Errorf("%d lines, want %d", got, lines)
	}
}

func TestUnreadLogDropsLinesAndSaysHowMany(t *testing.T) {
	const lines = 3 * maxLogQueue / 1000
	reader, writer := io.Pipe()
	log := newLogger(writer, config.Log{Level: "info", Format: "json"})
	defer log.close()
	for range lines {
		log.announce(zap.InfoLevel, "request", zap.String("text", strings.Repeat("x", 1000)))
	}
	var written, dropped int64
	for scanner := bufio.NewScanner(reader); written+dropped < lines && scanner.Scan(); {
		if line := scanner.Text(); gjson.Get(line, "msg").Str == "request" {
			written++
		} else {
			dropped += gjson.Get(line, "lines").Int()
		}
	}
	if dropped == 0 || written+dropped != lines {
		t.Errorf("of %d lines, %d were written and %d reported as dropped", lines, written, dropped)
	}
}

func TestUnreadLogCanBeClosed(t *testing.T) {
	t.Parallel()
	reader, writer := io.Pipe()
	log := newLogger(writer, config.Log{Level: "info", Format: "text"})
	log.Info("stopped")
	log.close()
	if line, _ := bufio.NewReader(reader).ReadString('\n'); !strings.Contains(line, "stopped") {
		t.Errorf("the write that close gave up on was %q", line)
	}
}

func BenchmarkLogLine(b *testing.B) {
	for _, format := range []string{"json", "text"} {
		b.Run(format, func(b *testing.B) {
			log := newLogger(io.Discard, config.Log{Level: "info", Format: format})
			defer log.close()
			fields := []zap.Field{zap.String("id", "0123456789ab"), zap.String("route", "chat->messages"), zap.Int("status", 200)}
			for b.Loop() {
				log.Info("request", fields...)
			}
		})
	}
}
