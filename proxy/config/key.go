package config

import (
	"errors"
	"regexp"
	"strings"
	"sync"
)

// placeholder matches the ways in which shells, templates, programs and other proxies refer to a secret.
// Taken literally, such text would be a key that anyone could guess.
var placeholder = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(?:` + strings.Join([]string{
		`\$[a-z_]\w*`,     // $NAME
		`[\w-]*\$+[({].*`, // $(NAME), and a ${NAME} that nothing has replaced
		`%\w+%`,           // %NAME%
		`[<{\[].*[>}\]]`,  // <your-key>, {env:NAME}, {{.Values.key}}
		`[$@]?(?:\w+\.)*(?:env|environ|getenv)[.:/(\[].+`, // os.environ/NAME, process.env.NAME, $env:NAME
		`(?:file|secret|vault):.+|[\w+]+://.+`,            // file:/run/key, op://vault/item
	}, "|") + `)$`)
})

var errPlaceholder = errors.New(`this refers to a key, but would be taken for the key itself. ` +
	`In the config file, write a variable as "${NAME}"; anywhere else, give its value`)

// parseKey checks that a credential is one, and can travel in a header.
func parseKey(text string) (string, error) {
	switch {
	case text == "":
		return "", errors.New("the key is empty")
	case placeholder().MatchString(text):
		return "", errPlaceholder
	case strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }):
		return "", errors.New("the key holds a space, a line break or a character outside ASCII; give the key alone")
	}
	return text, nil
}

// parseClientKey also refuses the bare name of a variable that is set.
func (l *loader) parseClientKey(text string) (string, error) {
	if value := l.Getenv(text); value != "" && value != text {
		return "", errPlaceholder
	}
	return parseKey(text)
}
