package cli

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap/zapcore"
)

// textCore writes each entry as `time LEVEL message key=value ...`.
// zap's console encoder keeps the braces and quotes, and lets through the
// control characters outside ASCII, which a terminal obeys.
type textCore struct {
	zapcore.LevelEnabler

	out    zapcore.WriteSyncer
	fields []zapcore.Field // of every entry
}

func (c textCore) With(fields []zapcore.Field) zapcore.Core {
	c.fields = slices.Concat(c.fields, fields)
	return c
}

func (c textCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if c.Enabled(entry.Level) {
		return checked.AddCore(entry, c)
	}
	return checked
}

func (c textCore) Write(entry zapcore.Entry, fields []zapcore.Field) error {
	line := entry.Time.AppendFormat(make([]byte, 0, 256), time.TimeOnly)
	line = append(line, " "+entry.Level.CapitalString()+" "+printable(entry.Message)...)
	values := zapcore.NewMapObjectEncoder()
	for _, field := range slices.Concat(c.fields, fields) {
		field.AddTo(values)
		if value, ok := values.Fields[field.Key]; ok {
			line = append(line, " "+field.Key+"="+logWord(value)...)
		}
	}
	_, err := c.out.Write(append(line, '\n'))
	return err
}

func (c textCore) Sync() error { return c.out.Sync() }

// logWord takes a field's value, which can be of any type, and quotes it if it must.
func logWord(value any) string {
	switch v := value.(type) {
	case time.Duration:
		value = v.Round(100 * time.Microsecond)
	case float64:
		value = strconv.FormatFloat(v, 'f', -1, 64)
	}
	word := fmt.Sprint(value)
	if word == "" || strings.ContainsAny(word, ` ="`) || printable(word) != word {
		return strconv.Quote(word)
	}
	return word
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
