// Package console is the browser console: its embedded pages, and the answers of
// the API behind them. It does no I/O on connections. The proxy routes to it, and
// has by then applied its rules on origins and keys.
//
// Nothing here runs, or takes memory, until a page is asked for.
package console

import (
	"embed"
	"path"
	"strconv"
	"strings"
)

//go:embed web/*.css web/*.js web/*.svg
var web embed.FS

// Headers go on every reply of the console. Under this policy a browser runs
// only our files, and refuses to turn any string into markup.
var Headers = [...]struct{ Name, Value string }{
	{"Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
		"connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; " +
		"require-trusted-types-for 'script'; trusted-types 'none'"},
	{"Cross-Origin-Opener-Policy", "same-origin"},
	{"Cross-Origin-Resource-Policy", "same-origin"},
	{"X-Content-Type-Options", "nosniff"},
	{"Referrer-Policy", "same-origin"},
	{"Cache-Control", "no-store"},
}

//go:embed web/index.html
var index string

// Page returns the console's one HTML page. Its links are relative, so that it
// works under any prefix; they depend on whether its address ends in a slash.
func Page(trailingSlash, keyRequired bool) []byte {
	folder := "console/"
	if trailingSlash {
		folder = ""
	}
	filler := strings.NewReplacer("{folder}", folder, "{key-required}", strconv.FormatBool(keyRequired))
	return []byte(filler.Replace(index))
}

// File returns a file that the page links to, or no content if there is none by that name.
func File(name string) (contentType string, content []byte) {
	// Package mime would ask the system, and Windows may call a script plain text.
	switch path.Ext(name) {
	case ".js":
		contentType = "text/javascript; charset=utf-8"
	case ".css":
		contentType = "text/css; charset=utf-8"
	case ".svg":
		contentType = "image/svg+xml"
	}
	content, _ = web.ReadFile("web/" + name) // fails only for a file that is not there
	return contentType, content
}
