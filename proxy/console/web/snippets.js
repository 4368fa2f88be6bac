// The playground's request as a program that needs nothing installed.
//
// The body stays JSON, inside each language's raw string. Whatever could end that string can only
// stand within a JSON string, where a \u escape says the same.

import { choice, copyButton, fill, h, openDialog } from './dom.js';
import { indent } from './json.js';

const variable = 'TRIGLOT_API_KEY';
// Terminals act on these, editors hide them, or compilers refuse them.
const unprintable = /[\u007f-\u009f\u2028-\u202e\u2066-\u2069\ufeff\p{Surrogate}]/gu;

const quote = JSON.stringify;
const escape = (json, pattern) => json.replace(pattern, (c) => `\\u${c.charCodeAt(0).toString(16).padStart(4, '0')}`);
const lines = (headers, write) => headers.map(([name, value]) => write(quote(name), value)).join('\n');

/** The headers with their values as source code, and the key's from the given expression. */
const headersIn = ({ headers, keyed }, bearer) => [
  ...Object.entries(headers).map(([name, value]) => [name, quote(value)]),
  ...(keyed ? [['Authorization', bearer]] : []),
];

const curl = ({ url, headers, keyed, body }) => [
  `curl --fail-with-body --no-buffer --globoff '${url.replaceAll("'", "'\\''")}'`,
  ...Object.entries(headers).map(([name, value]) => `-H '${name}: ${value}'`),
  ...(keyed ? [`-H "Authorization: Bearer $${variable}"`] : []),
  `--data-binary @- <<'JSON'\n${body}\nJSON\n`,
].join(' \\\n  ');

const python = (request) => `${request.keyed ? 'import os\n' : ''}import sys
import urllib.error
import urllib.request

body = r'''${escape(request.body, /'(?='')/g)}'''

request = urllib.request.Request(
    ${quote(request.url)},
    data=body.encode(),
    headers={
${lines(headersIn(request, `"Bearer " + os.environ["${variable}"]`), (name, value) => `        ${name}: ${value},`)}
    },
)
try:
    with urllib.request.urlopen(request) as response:
        for line in response:
            print(line.decode(), end="", flush=True)
except urllib.error.HTTPError as error:
    sys.exit(error.read().decode())
`;

const javascript = (request) => `// Save as request.mjs and run with Node.js.
const body = String.raw\`${escape(request.body, /`|\$(?=\{)/g)}\`;

const response = await fetch(${quote(request.url)}, {
  method: "POST",
  headers: {
${lines(headersIn(request, `"Bearer " + process.env.${variable}`), (name, value) => `    ${name}: ${value},`)}
  },
  body,
});
for await (const chunk of response.body) process.stdout.write(chunk);
if (!response.ok) process.exitCode = 1;
`;

const go = (request) => `package main

import (
	"io"
	"log"
	"net/http"
	"os"
	"strings"
)

const body = \`${escape(request.body, /`/g)}\`

func main() {
	request, err := http.NewRequest(http.MethodPost, ${quote(request.url)}, strings.NewReader(body))
	if err != nil {
		log.Fatal(err)
	}
${lines(headersIn(request, `"Bearer "+os.Getenv("${variable}")`), (name, value) => `\trequest.Header.Set(${name}, ${value})`)}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	if _, err := io.Copy(os.Stdout, response.Body); err != nil {
		log.Fatal(err)
	}
	if response.StatusCode != http.StatusOK {
		log.Fatal(response.Status)
	}
}
`;

const writers = { curl, python, javascript, go };
const languages = { curl: 'curl', python: 'Python', javascript: 'JavaScript', go: 'Go' };
let language = 'curl';

/** Shows a request, whose body is valid JSON, as code. */
export function openSnippets({ url, headers, keyed, body }) {
  const request = {
    url, keyed, headers: { 'Content-Type': 'application/json', ...headers }, body: escape(indent(body), unprintable),
  };
  const code = h('pre', { id: 'snippet', class: 'code snippet', tabindex: 0, role: 'region', 'aria-label': 'Code' });
  function write(chosen) {
    language = chosen;
    fill(code, writers[language](request));
  }
  write(language);
  openDialog('Copy as code', h('div', { class: 'stack' },
    choice('language', 'Language', languages, language, write),
    code,
    h('div', { class: 'actions' },
      keyed && h('p', { class: 'note' }, 'Your key is not in it. Set ', h('code', {}, variable), ' first.'),
      copyButton(code))));
}
