package cli

import (
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/triglot-proxy/triglot/proxy/config"
)

// A logger writes every line, unsampled, within a second.
type logger struct {
	*zap.Logger

	level  zap.AtomicLevel
	buffer *zapcore.BufferedWriteSyncer
}

func newLogger(out io.Writer, settings config.Log) *logger {
	l := &logger{level: zap.NewAtomicLevel()}
	l.setLevel(settings.Level)
	// Hiding a file's Sync keeps each flush from waiting for the disk, which
	// would hold up every request that wants to log.
	l.buffer = &zapcore.BufferedWriteSyncer{WS: zapcore.AddSync(struct{ io.Writer }{out}), FlushInterval: time.Second}

	encoding := zapcore.EncoderConfig{
		TimeKey:        "time",
		LevelKey:       "level",
		MessageKey:     "msg",
		EncodeTime:     zapcore.RFC3339NanoTimeEncoder,
		EncodeLevel:    zapcore.LowercaseLevelEncoder,
		EncodeDuration: zapcore.SecondsDurationEncoder,
	}
	var sink zapcore.WriteSyncer = l.buffer
	if settings.Format == "text" || settings.Format == "auto" && isTerminal(out) {
		encoding.EncodeTime = zapcore.TimeEncoderOfLayout(time.TimeOnly)
		encoding.EncodeLevel = zapcore.CapitalLevelEncoder
		encoding.EncodeDuration = func(d time.Duration, e zapcore.PrimitiveArrayEncoder) {
			e.AppendString(d.Round(100 * time.Microsecond).String())
		}
		sink = textSink{l.buffer}
	}
	l.Logger = zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(encoding), sink, l.level))
	return l
}

func (l *logger) setLevel(name string) {
	_ = l.level.UnmarshalText([]byte(name)) // the configuration holds only known levels
}

// announce writes a line at once, for someone who may be waiting on it.
func (l *logger) announce(level zapcore.Level, message string, fields ...zap.Field) {
	l.Log(level, message, fields...)
	_ = l.Sync() // there is nowhere left to report a log that cannot be written
}

func (l *logger) close() { _ = l.buffer.Stop() }

// textSink rewrites each JSON line as `time LEVEL message key=value ...`.
// zap's console encoder keeps the braces and quotes, and lets through the
// control characters outside ASCII, which a terminal obeys.
type textSink struct{ zapcore.WriteSyncer }

func (s textSink) Write(line []byte) (int, error) {
	entry := gjson.ParseBytes(line)
	text := []byte(entry.Get("time").Str + " " + entry.Get("level").Str + " " + printable(entry.Get("msg").Str))
	for key, value := range entry.ForEach {
		if key.Str == "time" || key.Str == "level" || key.Str == "msg" {
			continue
		}
		word := value.String()
		if word == "" || strings.ContainsAny(word, ` ="`) || printable(word) != word {
			word = strconv.Quote(word)
		}
		text = append(text, " "+key.Str+"="+word...)
	}
	_, err := s.WriteSyncer.Write(append(text, '\n'))
	return len(line), err
}

// printable escapes whatever a terminal would obey rather than show.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
