package store

import (
	"bytes"
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/triglot-proxy/triglot/internal/testdb"
)

func wantRefusal(t *testing.T, location, want string) string {
	t.Helper()
	db, err := Open(location, roomy)
	if err == nil {
		db.Close()
		t.Fatalf("%s was opened", location)
	}
	if !strings.Contains(err.Error(), want) {
		t.Errorf("the error %q lacks %q", err, want)
	}
	return err.Error()
}

func TestReplicasMigrateAtOnce(t *testing.T) {
	testdb.Each(t, func(t *testing.T, location string) {
		var replicas sync.WaitGroup
		for range 6 {
			replicas.Go(func() {
				db, err := Open(location, roomy)
				if err == nil {
					err = db.Close()
				}
				wantError(t, "opening", err, nil)
			})
		}
		replicas.Wait()
		equal(t, "rows seeded by the first migration", testdb.Int(t, testdb.Connect(t, location), "SELECT count(*) FROM key_changes"), 1)
	})
}

func TestMigrationIsAllOrNothingAndNewerDataIsRefused(t *testing.T) {
	testdb.Each(t, func(t *testing.T, location string) {
		db, raw := open(t, location, roomy), testdb.Connect(t, location)
		key, _ := issue(t, db.Ledger(), KeySpec{Name: "ann", Balance: new(Unit)})
		names, _ := fs.Glob(migrations, "migrations/*")
		next := fstest.MapFS{}
		for _, name := range names {
			next[name] = &fstest.MapFile{Data: []byte("applied already, so never run")}
		}
		upgrade := func(script string) error {
			next["migrations/999_next.sql"] = &fstest.MapFile{Data: []byte(script)}
			return db.engine.migrate(context.Background(), func(s *session) { applyMigrations(s, next) })
		}

		if upgrade("UPDATE api_keys SET balance = 0; not SQL") == nil {
			t.Error("a broken migration succeeded")
		}
		equal(t, "the balance after a failed migration", account(t, db.Ledger(), key).Balance, Unit)
		check(t, upgrade("ALTER TABLE api_keys ADD COLUMN note TEXT"))
		wantRefusal(t, location, "a newer triglot")
		equal(t, "migrations applied", testdb.Int(t, raw, "SELECT count(*) FROM triglot_migrations"), int64(len(names)+1))
	})
}

func TestRefusedFileIsUntouched(t *testing.T) {
	newer, text := testdb.SQLite(t), testdb.SQLite(t)
	testdb.Exec(t, testdb.Connect(t, newer), "CREATE TABLE triglot_migrations (version BIGINT); INSERT INTO triglot_migrations VALUES (999)")
	check(t, os.WriteFile(text, bytes.Repeat([]byte("listen: 127.0.0.1\n"), 100), 0o644))
	for path, want := range map[string]string{newer: "a newer triglot", text: "not a database"} {
		look := func() (string, fs.FileMode, int) {
			content, err := os.ReadFile(path)
			check(t, err)
			info, err := os.Stat(path)
			check(t, err)
			beside, _ := filepath.Glob(path + "*")
			return string(content), info.Mode(), len(beside)
		}
		content, mode, files := look()
		wantRefusal(t, path, want)
		if c, m, f := look(); c != content || m != mode || f != files {
			t.Errorf("the file refused as %q was changed", want)
		}
	}
}

func TestFilesAreOwnerOnlyAndHoldNoSecret(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "touched.db"), nil, 0o644))
	var secrets []string
	for _, name := range []string{"touched.db", "new? 100% #é.db"} {
		_, secret := issue(t, open(t, filepath.Join(dir, name), roomy).Ledger(), KeySpec{Name: "ann"})
		secrets = append(secrets, strings.TrimPrefix(secret, secretPrefix))
	}
	files, err := os.ReadDir(dir)
	check(t, err)
	equal(t, "files, with each database's -wal and -shm", len(files), 6)
	for _, file := range files {
		info, err := file.Info()
		check(t, err)
		equal(t, "the mode of "+file.Name(), info.Mode(), ownerOnly)
		content, err := os.ReadFile(filepath.Join(dir, file.Name()))
		check(t, err)
		for _, secret := range secrets {
			if bytes.Contains(content, []byte(secret)) {
				t.Errorf("%s holds a secret", file.Name())
			}
		}
	}
}

func TestInMemoryWritesNoFile(t *testing.T) {
	t.Chdir(t.TempDir())
	db := open(t, InMemory, roomy)
	issue(t, db.Ledger(), KeySpec{Name: "ann"})
	wantChain(t, db.State(), "b", converse(t, db.State(), "a", "b"))
	files, err := os.ReadDir(".")
	check(t, err)
	equal(t, "files", len(files), 0)
}

func TestBadLocationIsExplainedWithoutItsPassword(t *testing.T) {
	for location, want := range map[string]string{
		t.TempDir():                              "not a file",
		filepath.Join(t.TempDir(), "no", "x.db"): "x.db",
		"mysql://ann:hunter2@db.invalid/x":       "postgres://",
		"POSTGRES://ann:hunter2%zz@db.invalid/x": "percent-encode",
	} {
		if message := wantRefusal(t, location, want); strings.Contains(message, "hunter2") {
			t.Errorf("the error %q holds the password", message)
		}
	}
}

func TestEverythingSurvivesARestart(t *testing.T) {
	testdb.Each(t, func(t *testing.T, location string) {
		first, err := Open(location, roomy)
		check(t, err)
		chain := converse(t, first.State(), "a", "b")
		key, secret := issue(t, first.Ledger(), KeySpec{Name: "ann", Balance: new(Unit)})
		check(t, spend(first.Ledger(), key, Charge{Cost: 7}))
		check(t, first.Close())

		second := open(t, location, roomy)
		wantChain(t, second.State(), "b", chain)
		again, err := second.Ledger().Identify([]byte(secret))
		check(t, err)
		equal(t, "the key", again, key)
		equal(t, "the balance", account(t, second.Ledger(), key).Balance, Unit-7)
	})
}
