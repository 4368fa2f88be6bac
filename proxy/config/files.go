package config

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFile is far above any real config, key or certificate bundle.
const maxFile = 4 * mebibyte

type loadedFile struct {
	path string
	info os.FileInfo
}

// Stale reports whether a file that c was loaded from, a key or a certificate
// included, has since been changed, removed or replaced. It follows links, so
// it sees Kubernetes swap a mounted folder.
func (c *Config) Stale() bool {
	return slices.ContainsFunc(c.files, func(f loadedFile) bool {
		now, err := os.Stat(f.path)
		return err != nil || !os.SameFile(now, f.info) ||
			!now.ModTime().Equal(f.info.ModTime()) || now.Size() != f.info.Size()
	})
}

func (l *loader) readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() { // a pipe cannot be read again
		l.config.files = append(l.config.files, loadedFile{path, info})
	}
	data, err := io.ReadAll(io.LimitReader(f, maxFile+1))
	if len(data) > maxFile {
		return nil, fmt.Errorf("%s is larger than %d MiB", path, maxFile/mebibyte)
	}
	return data, err
}

// decodeText follows a byte-order mark, as Windows tools write one.
func decodeText(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// path returns the file that a value names. One in the config file is
// relative to that file, so that every command finds it from any folder.
func (v value) path() string {
	path := v.text()
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := os.UserHomeDir()
		if err != nil {
			v.fail("%v", err)
		}
		return filepath.Join(home, rest)
	}
	if path == "" || v.line == 0 || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(v.loader.File), path)
}

// fileText returns the text of the file that a value names.
func (v value) fileText() ([]byte, bool) {
	data, err := v.loader.readFile(v.path())
	if err == nil {
		data, err = decodeText(data)
	}
	if err != nil {
		v.fail("%v", err)
	}
	return data, err == nil
}

// keysInFile reads one key a line. A file without any is a mistake, since a
// secret that failed to mount must not leave the proxy open.
func (v value) keysInFile() []string {
	text, ok := v.fileText()
	if !ok {
		return nil
	}
	var keys []string
	for i, line := range strings.Split(string(text), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if _, err := parseKey(line); err != nil {
			v.fail("%s, line %d: %v", v.path(), i+1, err)
		}
		keys = append(keys, line)
	}
	if len(keys) == 0 {
		v.fail("%s holds no key", v.path())
	}
	return keys
}

// rootCAs returns the system's authorities and those in the named file.
func (v value) rootCAs() *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	return v.authorities(pool)
}

// authorities adds those in the named file to a pool.
func (v value) authorities(pool *x509.CertPool) *x509.CertPool {
	if pem, ok := v.fileText(); ok && !pool.AppendCertsFromPEM(pem) {
		v.fail("%s holds no PEM certificate", v.path())
	}
	return pool
}

func certificate(certFile, keyFile value) *tls.Certificate {
	switch {
	case !certFile.given() && !keyFile.given():
		return nil
	case !keyFile.given():
		certFile.fail("needs key_file beside it")
		return nil
	case !certFile.given():
		keyFile.fail("needs cert_file beside it")
		return nil
	}
	certPEM, certRead := certFile.fileText()
	keyPEM, keyRead := keyFile.fileText()
	if !certRead || !keyRead {
		return nil
	}
	cert, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		certFile.fail("%v", err)
	}
	return &cert
}
