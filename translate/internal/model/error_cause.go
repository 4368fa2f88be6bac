package model

import (
	_ "embed"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// Cause is why a request failed, where that is not how it was written.
type Cause string

const (
	CauseOverflow   Cause = "overflow"
	CauseQuota      Cause = "quota"
	CauseRateLimit  Cause = "rate_limit"
	CauseOverload   Cause = "overload"
	CauseKey        Cause = "key"
	CauseFilter     Cause = "filter"
	CauseGeneration Cause = "generation"
)

//go:embed error_causes.yaml
var causeTable []byte

// signs are what one cause is known by.
type signs struct {
	Cause    Cause    `yaml:"cause"`
	Statuses []int    `yaml:"statuses"`
	Labels   []string `yaml:"labels"`
	Words    []string `yaml:"words"`

	pattern func() *regexp.Regexp
}

var causes = sync.OnceValue(func() (table []signs) {
	if err := yaml.Unmarshal(causeTable, &table); err != nil {
		panic("model: " + err.Error())
	}
	for i := range table {
		table[i].pattern = lazyPattern(strings.Join(table[i].Words, "|"))
	}
	return table
})

// lazyPattern ignores letter case, and costs nothing until there is an error to read.
func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)" + pattern) })
}

// causeOf goes by an error's labels and words, and then by its status.
func causeOf(status int, labels []string, words string) Cause {
	table := causes()
	for i := range table {
		if s := &table[i]; s.labelled(labels) || s.worded(status, words) {
			return s.Cause
		}
	}
	for i := range table {
		if slices.Contains(table[i].Statuses, status) {
			return table[i].Cause
		}
	}
	return ""
}

func (s *signs) labelled(labels []string) bool {
	return slices.ContainsFunc(labels, func(label string) bool {
		return slices.ContainsFunc(s.Labels, func(glob string) bool {
			matched, _ := path.Match(glob, strings.ToLower(label)) // fails only on a bad glob
			return matched
		})
	})
}

func (s *signs) worded(status int, words string) bool {
	switch {
	case words == "", status == http.StatusNotFound: // its words repeat a model's name or a path
		return false
	case status == http.StatusTooManyRequests && (s.Cause == CauseOverflow || s.Cause == CauseKey):
		return false
	}
	return s.pattern().MatchString(words)
}

var (
	// echo begins the part of a message that repeats the request.
	echo = lazyPattern(`['"]input\\?['"]:|input_value=|unrecognized (request )?(argument|key)|` +
		`(unknown|unsupported|unexpected) (parameter|field|name|variant|keyword|role|model)|` +
		`invalid (schema|value|role|model)|.*: extra inputs are not`)
	// quotation is a quoted text. It captures one that is the message of an error
	// which a gateway has pasted into its own.
	quotation = lazyPattern(`(['"](?:message|msg|error|detail)\\?['"]: ?\\?` + quoted + `)|\B` + quoted)
)

const quoted = `(?:'[^']*'|"[^"]*"|` + "`[^`]*`)"

// ownWords is a message without what it repeats of the request. A prompt that
// speaks of rate limits must not make a refusal pass for one.
func ownWords(message string) string {
	const mostRead = 1024
	message = message[:min(len(message), mostRead)]
	if at := echo().FindStringIndex(message); at != nil {
		message = message[:at[0]]
	}
	return quotation().ReplaceAllString(message, "$1")
}
