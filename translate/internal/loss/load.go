package loss

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/outline"
	"github.com/triglot-proxy/triglot/translate/internal/wire"
)

//go:embed table
var files embed.FS

func loadBuiltIn() *table {
	var formats []string
	for format := range wire.Format(wire.FormatCount) {
		formats = append(formats, format.String())
	}
	t, err := load(files, formats)
	must(err)
	return t
}

// must is for the embedded files, which every test loads.
func must(err error) {
	if err != nil {
		panic("loss: " + err.Error())
	}
}

// load reads the features, and then each format's own file.
func load(files fs.FS, formats []string) (*table, error) {
	t := new(table)
	err := eachRow(files, "table/features.txt", func(r row) error { return t.addFeature(r, len(formats)) })
	if err != nil {
		return nil, err
	}
	for i, name := range formats {
		t.formats = append(t.formats, nameIndex{map[string]*Name{}, map[scoped]*Name{}})
		err := eachRow(files, "table/formats/"+name+".txt", func(r row) error { return t.addSpelling(r, i) })
		if err != nil {
			return nil, err
		}
	}
	return t, nil
}

// row is one line of a file. The cells that it leaves out are empty.
type row struct {
	section string
	cells   [4]string
}

func eachRow(files fs.FS, path string, read func(row) error) error {
	text, err := fs.ReadFile(files, path)
	if err != nil {
		return err
	}
	section := ""
	for line := range strings.Lines(string(text)) {
		if title, ok := strings.CutPrefix(line, "## "); ok {
			section = strings.TrimSpace(title)
		}
		if line[0] == '#' || strings.TrimSpace(line) == "" {
			continue
		}
		r := row{section: section}
		for i, cell := range strings.SplitN(line, "|", len(r.cells)) {
			r.cells[i] = strings.TrimSpace(cell)
		}
		if err := read(r); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func (t *table) addFeature(r row, formats int) error {
	verdict, err := parseVerdict(r.cells[1])
	if err != nil {
		return err
	}
	f := &Feature{ID: r.cells[0], Section: r.section, Note: r.cells[3]}
	f.formats = slices.Repeat([]spelling{{verdict: verdict}}, formats)
	for trait := range strings.FieldsSeq(r.cells[2]) {
		switch {
		case trait[0] == '=':
			f.Neutral = append(f.Neutral, trait[1:])
		case strings.HasPrefix(trait, "keep="):
			f.Kept = append(f.Kept, trait[len("keep="):])
		case trait == "hint":
			f.Stage = Hint
		case trait == "control":
			f.Stage = Control
		case trait == "own":
			f.Own = true
		case trait == "sampling":
			f.Sampling = true
		case trait == "openai":
			f.OpenAI = true
		default:
			return fmt.Errorf("%q is not a trait", trait)
		}
	}
	t.features = append(t.features, f)
	return nil
}

func (t *table) addSpelling(r row, format int) error {
	f, err := t.feature(r.cells[0])
	if err != nil {
		return err
	}
	own, index := &f.formats[format], t.formats[format]
	for text := range strings.FieldsSeq(r.cells[1]) {
		n := parseName(f, text)
		own.names = append(own.names, n)
		if scope, name, nested := strings.Cut(n.Text, "."); nested {
			index.nested[scoped{scope, name}] = n
		} else {
			index.fields[n.Text] = n
		}
	}
	if r.cells[2] != "" {
		own.verdict, err = parseVerdict(r.cells[2])
	}
	return err
}

func (t *table) feature(id string) (*Feature, error) {
	i := slices.IndexFunc(t.features, func(f *Feature) bool { return f.ID == id })
	if i < 0 {
		return nil, fmt.Errorf("%q is not a feature", id)
	}
	return t.features[i], nil
}

func parseVerdict(word string) (Verdict, error) {
	i := slices.Index(verdictNames, word)
	if i < 0 {
		return 0, fmt.Errorf("%q is not a verdict", word)
	}
	return Verdict(i), nil
}

var kindLetters = map[rune]outline.Kind{
	's': outline.String, 'n': outline.Number, 'i': outline.Number,
	'b': outline.Bool, 'a': outline.Array, 'o': outline.Object,
}

func parseName(f *Feature, spelt string) *Name {
	text, letters, _ := strings.Cut(spelt, ":")
	n := &Name{Feature: f, Text: text, Integer: letters == "i"}
	for _, letter := range letters {
		n.Kinds |= kindLetters[letter]
	}
	return n
}
