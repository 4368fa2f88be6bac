package loss

import (
	"fmt"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

const stub = wire.Format(wire.FormatCount)

// withStub loads the built-in table and one more format.
func withStub(t *testing.T, text string) (*table, error) {
	t.Helper()
	all := fstest.MapFS{"table/formats/stub.txt": {Data: []byte(text)}}
	paths, formats := []string{"table/features.txt"}, []string{}
	for format := range stub {
		paths, formats = append(paths, "table/formats/"+format.String()+".txt"), append(formats, format.String())
	}
	for _, path := range paths {
		data, err := fs.ReadFile(files, path)
		if err != nil {
			t.Fatal(err)
		}
		all[path] = &fstest.MapFile{Data: data}
	}
	return load(all, append(formats, "stub"))
}

func TestAFormatCannotChangeAnothersVerdicts(t *testing.T) {
	var text strings.Builder
	for _, f := range Features() {
		fmt.Fprintf(&text, "%[1]s | %[1]s:s a.%[1]s b.%[1]s c.%[1]s d.%[1]s | refuse\n", f.ID)
	}
	grown, err := withStub(t, text.String())
	if err != nil {
		t.Fatal(err)
	}
	for i, f := range grown.features {
		if f.Toward(stub) != Refuse || len(f.Names(stub)) != 5 {
			t.Errorf("the stub's own row for %s was not read", f.ID)
		}
		for format := range stub {
			if got, want := f.Toward(format), Features()[i].Toward(format); got != want {
				t.Errorf("%s toward %s went from %s to %s", f.ID, format, want, got)
			}
		}
	}
}

func TestAFormatMayHaveOneHalf(t *testing.T) {
	for text, want := range map[string]Verdict{
		"seed | options.seed\r\n": Drop, // only clients speak it
		"seed | | refuse\n":       Refuse,
		"":                        Drop,
	} {
		grown, err := withStub(t, text)
		if err != nil {
			t.Fatal(err)
		}
		seed, _ := grown.feature("seed")
		_, found := grown.formats[stub].nested[scoped{"options", "seed"}]
		if seed.Toward(stub) != want || found != strings.Contains(text, "options") {
			t.Errorf("%q gave %s, and found is %v", text, seed.Toward(stub), found)
		}
	}
}

func TestAMistakeInAFormatsFileIsNamed(t *testing.T) {
	for text, want := range map[string]string{"sead | seed:i": "sead", "seed | seed:i | keep": "keep"} {
		if _, err := withStub(t, text); err == nil || !strings.Contains(err.Error(), `stub.txt: "`+want) {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
