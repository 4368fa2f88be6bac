// Package secret finds the credentials in a URL or in JSON, so that they can be blanked wherever they are repeated.
package secret

import (
	"cmp"
	"iter"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Most is how many credentials InBody returns at most, since blanking each takes a pass over the text.
const Most = 256

var headerName = regexp.MustCompile(`(?i)(key|token|secret|auth|authorization|password|cookie|^code|^sig)$`)

// IsName reports whether a header or a query parameter of this name holds a credential.
func IsName(name string) bool { return headerName.MatchString(name) }

// InHeader returns the credential in a header's value, which may follow a scheme such as "Bearer".
func InHeader(value string) string { return value[strings.LastIndexByte(value, ' ')+1:] }

// InQuery returns the credentials in a URL's query, as they are and escaped.
func InQuery(u *url.URL) (found []string) {
	for name, values := range u.Query() {
		if IsName(name) {
			for _, value := range values {
				found = append(found, value, url.QueryEscape(value))
			}
		}
	}
	return found
}

// LongestFirst orders secrets for Blank, in place, since one may be part of another. None is left empty or repeated.
func LongestFirst(secrets []string) []string {
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.DeleteFunc(slices.Compact(secrets), func(s string) bool { return s == "" })
}

// Blank returns text without the secrets. If it holds none, that is text itself.
func Blank(text string, secrets []string) string {
	for _, secret := range secrets {
		text = strings.ReplaceAll(text, secret, "[redacted]")
	}
	return text
}

// InSetting returns the texts of a configured value that could be credentials, as they are and as JSON spells them.
func InSetting(name string, value gjson.Result) (found []string) {
	if value.Type == gjson.JSON {
		for member, inner := range value.ForEach {
			found = append(found, InSetting(member.Str, inner)...)
		}
	}
	if text := value.Str; couldBeSecret(text) || len(text) >= shortest && IsName(name) {
		found = append(found, text, value.Raw[1:len(value.Raw)-1])
	}
	return found
}

const shortest = 8

var word = regexp.MustCompile(`^[A-Z]?[a-z_]+$`)

// couldBeSecret rules out a word such as "required", whose blanking would spoil all that it appears in.
func couldBeSecret(text string) bool {
	const longestWord = 15
	return len(text) > longestWord || len(text) >= shortest && !word.MatchString(text)
}

// InBody returns the credentials that a request gives its upstream for a third party, such as an MCP server.
// It goes by members' names, at any depth outside the conversation, in one pass.
// The body may be cut short or malformed, and is borrowed.
func InBody(body string) []string {
	var found list
	found.search(body)
	return found
}

// InFields is InBody for a body that has been parsed into names and JSON. The result borrows nothing.
func InFields(fields iter.Seq2[string, string]) []string {
	var found list
	for name, json := range fields {
		if read := readerOf(name); read != nil {
			read(&found, gjson.Parse(json))
		} else if !strings.HasPrefix(json, `"`) {
			found.search(json)
		}
	}
	for i := range found {
		found[i] = strings.Clone(found[i])
	}
	return found
}

const space = " \t\r\n"

// lastName returns the string in which a text ends. Inside a string, its quotes would be escaped.
func lastName(text string) string {
	text, quoted := strings.CutSuffix(strings.TrimRight(text, space), `"`)
	if !quoted || strings.HasSuffix(text, `\`) {
		return ""
	}
	return text[strings.LastIndexByte(text, '"')+1:]
}

// readers go by how a member's name ends. A bare "key" or "token" is too often something else.
var readers = []struct {
	endings []string
	read    func(*list, gjson.Result)
}{
	{[]string{
		"authorization", "_token", "-token", "api_key", "api-key", "apikey", "access_key", "secret", "password",
		"connection_string",
	}, (*list).addText},
	{[]string{"headers", "authentication"}, (*list).addMembers}, // of OpenAI's MCP tool, and of Azure's data sources
	{[]string{"secrets"}, (*list).addValues},                    // of an OpenAI container's network policy
	{[]string{"server_url"}, (*list).addURL},
	{[]string{"mcp_servers"}, (*list).addServers},
}

// conversation names the members that hold what was said. A call's arguments can have any names.
// A Responses input is not among them, since its items can declare tools.
var conversation = []string{"messages", "output", "content", "choices", "system"}

func readerOf(name string) func(*list, gjson.Result) {
	if slices.Contains(conversation, name) {
		return func(*list, gjson.Result) {}
	}
	for i := 0; name != "" && i < len(readers); i++ {
		for _, ending := range readers[i].endings {
			if len(name) >= len(ending) && strings.EqualFold(name[len(name)-len(ending):], ending) {
				return readers[i].read
			}
		}
	}
	return nil
}

type list []string

func (l *list) search(json string) {
	for len(*l) < Most {
		before, after, more := strings.Cut(json, ":")
		if !more {
			return
		}
		json = after
		if read := readerOf(lastName(before)); read != nil {
			json = strings.TrimLeft(json, space)
			value := gjson.Get(json, "..0") // the first value, and no further
			read(l, value)
			json = json[len(value.Raw):]
		}
	}
}

func (l *list) add(texts ...string) {
	for _, text := range texts {
		if couldBeSecret(text) && len(*l) < Most && !slices.Contains(*l, text) {
			*l = append(*l, text)
		}
	}
}

// addText adds a credential. One of several words may be a passphrase, a list of cookies, or a scheme and a token.
func (l *list) addText(v gjson.Result) {
	words := strings.FieldsFunc(v.Str, func(c rune) bool { return c == ' ' || c == ';' })
	l.add(words...)
	if len(words) > 2 {
		l.add(v.Str)
	}
}

// harmless are the members of a tool's schema that is called "headers", and the headers that every request has.
var harmless = []string{"type", "title", "description", "$ref", "content-type", "accept"}

func (l *list) addMembers(object gjson.Result) {
	for name, value := range object.ForEach {
		if !slices.Contains(harmless, strings.ToLower(name.Str)) {
			l.addText(value)
		}
	}
}

func (l *list) addValues(array gjson.Result) {
	for _, element := range array.ForEach {
		l.addText(element.Get("value"))
	}
}

func (l *list) addServers(array gjson.Result) {
	for _, server := range array.ForEach {
		l.addText(server.Get("authorization_token"))
		l.addMembers(server.Get("headers"))
		l.addURL(server.Get("url"))
	}
}

func (l *list) addURL(v gjson.Result) {
	if u, err := url.Parse(v.Str); err == nil {
		password, _ := u.User.Password()
		l.add(append(InQuery(u), password)...)
	}
}
