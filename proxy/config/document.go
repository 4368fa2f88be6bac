package config

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// yamlMessage splits what the YAML library says into its line and the rest.
var yamlMessage = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
})

// yamlHints explain the syntax errors that this file's own habits lead to.
var yamlHints = []struct {
	line *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`[\[{,:]\s*\$\{`), `inside [ ] or { }, put a variable in quotes: "${NAME}"`},
	{regexp.MustCompile(`[\[,:-]\s*\*`), `put a pattern that starts with * in quotes`},
	{regexp.MustCompile(`^\s*\w+:\S`), "put a space after the colon"},
	{regexp.MustCompile("^```"), "remove the Markdown fence"},
}

// oddSpace finds a no-break space where YAML needs a plain one. YAML reads it
// as a letter, and then fails somewhere else, or not at all.
var oddSpace = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([ -]*|[^#"']*:)\x{a0}`)
})

// document parses the file. The value is not given if the file is empty.
func (l *loader) document(data []byte) value {
	text, err := decodeText(data)
	if err != nil {
		l.fail(0, l.fileName()+": "+err.Error())
		return value{}
	}
	lines := bytes.SplitAfter(text, []byte("\n"))
	if at := slices.IndexFunc(lines, func(line []byte) bool { return !utf8.Valid(line) }); at >= 0 {
		l.fail(at+1, "not UTF-8 text; save the file as UTF-8")
		return value{}
	}
	if at := slices.IndexFunc(lines, oddSpace().Match); at >= 0 {
		l.fail(at+1, "holds a no-break space, as text copied from a page can; type a plain space")
		return value{}
	}
	documents, err := parseYAML(text)
	if err != nil {
		l.syntaxError(lines, err)
		return value{}
	}
	if len(documents) == 0 {
		return value{}
	}
	if len(documents) > 1 {
		l.fail(documents[1].Line, "a second YAML document starts here; remove the --- above it")
	}
	root := documents[0]
	// Decoding finds repeated keys, and aliases that loop or explode.
	var tree any
	if err := root.Decode(&tree); err != nil {
		for _, message := range yamlMessages(err) {
			parts := yamlMessage().FindStringSubmatch(message)
			line, _ := strconv.Atoi(parts[1])
			l.fail(max(line, root.Line), parts[2])
		}
	}
	return value{loader: l, node: root, line: root.Line}
}

// parseYAML returns the documents in text that are not empty.
func parseYAML(text []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if root := node.Content[0]; root.ShortTag() != "!!null" {
			documents = append(documents, root)
		}
	}
}

// syntaxError names the first line that brings err about. The library's own
// number is where the enclosing block starts, which can be far above.
func (l *loader) syntaxError(lines [][]byte, err error) {
	at := sort.Search(len(lines)-1, func(i int) bool {
		_, early := parseYAML(bytes.Join(lines[:i+1], nil))
		return early != nil && early.Error() == err.Error()
	})
	message := "not valid YAML: " + yamlMessage().FindStringSubmatch(err.Error())[2]
	for _, h := range yamlHints {
		if h.line.Match(lines[at]) {
			message += "; " + h.hint
			break
		}
	}
	l.fail(at+1, message)
}

func yamlMessages(err error) []string {
	if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok {
		return typeErr.Errors
	}
	return []string{strings.TrimPrefix(err.Error(), "yaml: ")}
}
