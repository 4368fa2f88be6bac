package cli

import (
	"io"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/triglot-proxy/triglot/proxy/config"
)

// A logger writes every line, unsampled, within a second. It never makes its caller wait for the
// log's reader: see logQueue.
type logger struct {
	*zap.Logger

	level zap.AtomicLevel
	queue *logQueue
}

func newLogger(out io.Writer, settings config.Log) *logger {
	l := &logger{level: zap.NewAtomicLevel(), queue: newLogQueue(out)}
	l.setLevel(settings.Level)
	core := zapcore.NewCore(zapcore.NewJSONEncoder(zapcore.EncoderConfig{
		TimeKey:        "time",
		LevelKey:       "level",
		MessageKey:     "msg",
		EncodeTime:     zapcore.RFC3339NanoTimeEncoder,
		EncodeLevel:    zapcore.LowercaseLevelEncoder,
		EncodeDuration: zapcore.SecondsDurationEncoder,
	}), l.queue, l.level)
	if settings.Format == "text" || settings.Format == "auto" && isTerminal(out) {
		core = textCore{LevelEnabler: l.level, out: l.queue}
	}
	batch := &batchCore{Core: core}
	l.Logger = zap.New(batch)
	go l.queue.run(batch.flush, func(lines int) {
		l.Error("log lines were dropped, because the log was not read or could not be written", zap.Int("lines", lines))
	})
	return l
}

func (l *logger) setLevel(name string) {
	_ = l.level.UnmarshalText([]byte(name)) // the configuration holds only known levels
}

// announce writes a line at once, for someone who may be waiting on it.
func (l *logger) announce(level zapcore.Level, message string, fields ...zap.Field) {
	l.Log(level, message, fields...)
	_ = l.Sync() // which never fails
}

func (l *logger) close() { l.queue.close() }
