package recorder

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"
)

const (
	unfinished = ".part"
	blockSize  = 4096 // what a file takes of a disk, at least
)

var errTooLarge = errors.New("it is larger than limits.recordings")

// ownName matches what fileName makes. No other file is counted or deleted.
var ownName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^\d{8}T\d{6}\.\d{6}Z-[\w-]*-[A-Z2-7]{4}\.json(\.part)?$`)
})

// fileName sorts by time. The id is the client's, so it can repeat, and can hold anything.
func fileName(at time.Time, id string) string {
	safe := strings.Map(func(r rune) rune {
		if 'a' <= r|0x20 && r|0x20 <= 'z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, id[:min(len(id), 48)])
	return at.UTC().Format("20060102T150405.000000Z") + "-" + safe + "-" + rand.Text()[:4] + ".json"
}

// A folder holds recordings up to a total size. Only one goroutine at a time may add.
type folder struct {
	path  string
	limit int64

	files    []file // oldest first
	total    int64
	rescanIn int64 // bytes; another process may record here too
}

type file struct {
	name string
	size int64
}

func onDisk(size int64) int64 { return (size + blockSize - 1) / blockSize * blockSize }

// check makes the folder, and finds out whether it can be written to.
func (f *folder) check() error {
	name := fileName(time.Now(), "") + unfinished
	return cmp.Or(f.create(name, nil), os.Remove(filepath.Join(f.path, name)))
}

func (f *folder) read(name string) ([]byte, error) { return os.ReadFile(filepath.Join(f.path, name)) }

func (f *folder) add(name string, document []byte) error {
	size := onDisk(int64(len(document)))
	if err := f.makeRoom(size); err != nil {
		return err
	}
	path := filepath.Join(f.path, name)
	err := f.create(name+unfinished, document)
	if err == nil {
		err = os.Rename(path+unfinished, path)
	}
	if err != nil {
		_ = os.Remove(path + unfinished) // if it was made at all
		return err
	}
	f.files, f.total, f.rescanIn = append(f.files, file{name, size}), f.total+size, f.rescanIn-size
	return nil
}

func (f *folder) create(name string, content []byte) error {
	open := func() (*os.File, error) {
		return os.OpenFile(filepath.Join(f.path, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	}
	out, err := open()
	if err != nil { // people clear the folder by deleting it
		if err := os.MkdirAll(f.path, 0o700); err != nil {
			return err
		}
		out, err = open()
	}
	if err != nil {
		return err
	}
	_, err = out.Write(content)
	return cmp.Or(err, out.Close())
}

func (f *folder) makeRoom(size int64) error {
	if size > f.limit {
		return errTooLarge
	}
	if f.rescanIn <= 0 {
		f.scan()
	}
	for f.total+size > f.limit {
		oldest := f.files[0]
		if err := os.Remove(filepath.Join(f.path, oldest.name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		f.files, f.total = f.files[1:], f.total-oldest.size
	}
	return nil
}

func (f *folder) scan() {
	f.files, f.total, f.rescanIn = nil, 0, f.limit/16
	entries, _ := os.ReadDir(f.path) // a folder that is gone is empty, and is made again
	for _, entry := range entries {
		if !entry.Type().IsRegular() || !ownName().MatchString(entry.Name()) {
			continue
		}
		if info, err := entry.Info(); err == nil {
			size := onDisk(info.Size())
			f.files, f.total = append(f.files, file{entry.Name(), size}), f.total+size
		}
	}
}
