package cli

import (
	"bytes"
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
		if got++; !gjson.Valid(line) || gjson.Get(line, "model").Str != hostileText {
			t.Fatalf("line %d: %s", got, line)
		}
	}
	if got != lines {
		t.Errorf("%d lines, want %d", got, lines)
	}
}
