package agent

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

const temporaryFolder = "triglot-run-*"

// A Launch is how a program is started so that it talks to the proxy.
type Launch struct {
	program string
	args    arguments
	env     environment
	proxy   *Proxy
	folder  string // for its temporary files, once it has any
}

// Prepare sets up a command, which would otherwise inherit environ. Close the launch when the program has ended.
func Prepare(command, environ []string, p *Proxy) (*Launch, error) {
	l := &Launch{program: command[0], args: slices.Clone(command[1:]), env: environmentFor(environ, p), proxy: p}
	a := Find(l.program)
	if a == nil {
		return l, nil
	}
	for _, option := range a.bypasses {
		if l.args.has(option) {
			return nil, fmt.Errorf("%s %s would go past the proxy: leave it out", a.Program, option)
		}
	}
	if !a.HasDefault() {
		if p.Main.Name == "" {
			return nil, fmt.Errorf("%s has no default model here: name one with --model", a.Program)
		}
		l.args.take(a.modelOptions...) // it is p.Main, and as typed could name another provider's
	}
	if err := a.wire(l); err != nil {
		l.Close()
		return nil, fmt.Errorf("cannot set up %s: %w", a.Program, err)
	}
	return l, nil
}

// Command returns the command to run.
func (l *Launch) Command() *exec.Cmd {
	cmd := exec.Command(l.program, l.args...)
	cmd.Env = l.env
	return cmd
}

// Close removes the temporary files.
func (l *Launch) Close() {
	if l.folder != "" {
		_ = os.RemoveAll(l.folder) // what is left holds only a key that no longer works
	}
}

// write makes a temporary file that only the user can read, as anyone can a command line, and returns its path.
func (l *Launch) write(name, text string) (path string, err error) {
	if l.folder == "" {
		l.folder, err = os.MkdirTemp("", temporaryFolder)
		if err != nil {
			return "", err
		}
	}
	path = filepath.Join(l.folder, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	return path, os.WriteFile(path, []byte(text), 0o600)
}

func (l *Launch) writeDocument(name string, d *document) (path string, err error) {
	if d.err != nil {
		return "", d.err
	}
	return l.write(name, d.json)
}

func (l *Launch) writeObject(name string, o object) (path string, err error) {
	text, err := json.Marshal(o)
	return l.writeDocument(name, &document{string(text), err})
}
