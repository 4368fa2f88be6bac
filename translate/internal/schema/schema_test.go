package schema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/translate/internal/outline"
)

var (
	rooted  = Form{ObjectRoot: true}
	openAI  = Form{ObjectRoot: true, Explicit: true, PortablePatterns: true}
	closed  = Form{Closed: true}
	normal  = Form{Level: Normal}
	minimal = Form{Level: Minimal}
	forms   = []Form{
		rooted, openAI, closed, normal, minimal,
		{Omit: []string{"pattern", "maxLength", "anyOf"}},
		{Level: Normal, ObjectRoot: true, Explicit: true, Closed: true},
		{Level: Minimal, ObjectRoot: true, Explicit: true, Keep: []string{"anyOf", "minimum"}},
		{Level: Minimal, ObjectRoot: true, Closed: true},
	}
)

// The examples write ' for ", and ~ for a quote inside a description.
var quotes = strings.NewReplacer("'", `"`, "~~", "~", "~", `\"`)

var examples = []struct {
	name        string
	form        Form
	given, want string // want is empty if it fits
}{
	{"nothing to do", openAI,
		`{'type':'object','properties':{'a':{'$ref':'#/$defs/A'}},'$defs':{'A':{'const':1}}}`, ``},
	{"nulls and a missing type", rooted, `{'type':null,'properties':{'a':{'type':'STRING'}},'required':null}`,
		`{'type':'object','properties':{'a':{'type':'string'}}}`},
	{"PHP's empty map", openAI, `{'type':'dict','properties':[]}`, `{'type':'object','properties':{}}`},
	{"draft 3", openAI, `{'type':'object','properties':{'a':{'type':'list','required':true},'b':'int'}}`,
		`{'type':'object','properties':{'a':{'type':'array','items':{}},'b':{'type':'integer'}},'required':['a']}`},
	{"a root of alternatives", rooted,
		`{'oneOf':[{'$ref':'#/$defs/Get'},` +
			`{'anyOf':[{'properties':{'op':{'const':'put'},'v':{}},'required':['op','v']}]}],` +
			`'$defs':{'Get':{'properties':{'op':{'const':'get'},'k':{}},'required':['op']}}}`,
		`{'type':'object','description':'(oneOf: {~op~:~get~,~k~?} | {~op~:~put~,~v~})',` +
			`'properties':{'op':{'type':'string','enum':['get','put']},'k':{},'v':{}},'required':['op']}`},
	{"only odd patterns move", openAI,
		`{'type':'object','properties':{'a':{'pattern':'^x$'},'b':{'propertyNames':{'pattern':'(?!x)'}}}}`,
		`{'type':'object','properties':{'a':{'pattern':'^x$'},` +
			`'b':{'propertyNames':{'description':'(pattern: ~(?!x)~)'}}}}`},
	{"closed", closed, `{'type':'object','properties':{'n':{'description':'Age.','oneOf':[{'minimum':1}]}}}`,
		`{'type':'object','properties':{'n':{'description':'Age.','anyOf':[{'description':'(minimum: 1)'}]}},` +
			`'additionalProperties':false}`},

	{"a reference with a sibling", normal,
		`{'$schema':'x','$ref':'#/definitions/a~~1b%20c','description':'Mine.',` +
			`'definitions':{'a/b c':{'enum':['x'],'description':'Its.'}}}`,
		`{'type':'string','description':'Mine.\nIts.','enum':['x']}`},
	{"pointers and stray definitions", normal,
		`{'properties':{'a':{'$ref':'#/$defs/N','$defs':{'N':{'type':'number'}}},'b':{'$ref':'#/properties/a'}}}`,
		`{'type':'object','properties':{'a':{'type':'number'},'b':{'type':'number'}}}`},
	{"a cycle", normal,
		`{'$ref':'#/$defs/Tree','$defs':{'Tree':{'type':'object','properties':{'up':{'$ref':'#/$defs/Tree'}}}}}`,
		`{'type':'object','properties':{'up':{'type':'object','description':'(shape: Tree)'}}}`},
	{"a remote reference", normal, `{'type':'object','$ref':'https://example.com/s'}`,
		`{'type':'object','description':'($ref: ~https://example.com/s~)'}`},
	{"allOf", normal,
		`{'allOf':[{'properties':{'a':{'minimum':1}},'required':['a']},` +
			`{'properties':{'a':{'type':'integer'},'no':false}}]}`,
		`{'type':'object','properties':{'a':{'type':'integer','minimum':1}},'required':['a']}`},
	{"a list of types", normal, `{'type':['null','string'],'enum':['a',null],'maxLength':2,'default':null,'title':'T'}`,
		`{'title':'T','anyOf':[{'type':'string','enum':['a'],'maxLength':2},{'type':'null'}]}`},
	{"nullable", normal, `{'type':'integer','nullable':true}`, `{'anyOf':[{'type':'integer'},{'type':'null'}]}`},
	{"a type beside alternatives", normal, `{'type':'string','oneOf':[{'format':'date'},{'const':'now'}]}`,
		`{'anyOf':[{'type':'string','format':'date'},{'type':'string','enum':['now']}]}`},
	{"a tuple", normal, `{'type':'array','items':[{'type':'number'},{'type':'number'}]}`,
		`{'type':'array','description':'(in order: [{~type~:~number~},{~type~:~number~}])','items':{'type':'number'}}`},
	{"a dangling name", normal, `{'type':'object','properties':{'a':{'type':'string'}},'required':['a','z']}`,
		`{'type':'object','description':'(required: [~z~])','properties':{'a':{'type':'string'}},'required':['a']}`},

	{"properties named like keywords", minimal,
		`{'type':'object','properties':{'pattern':{'type':'string'},'$ref':{'type':'string'},'type':{'type':'null'}}}`,
		``},
	{"constraints", minimal, `{'type':'integer','description':'N.','enum':[1,2],'default':1,'x-unit':'s'}`,
		`{'type':'integer','description':'N. (enum: [1,2]) (default: 1) (x-unit: ~s~)'}`},
	{"a dictionary", minimal, `{'additionalProperties':{'$ref':'#/$defs/V'},'$defs':{'V':{'type':'boolean'}}}`,
		`{'type':'object','description':'(additionalProperties: {~type~:~boolean~})'}`},
	{"one of several types", minimal, `{'anyOf':[{'type':'null'},{'type':'array'}]}`,
		`{'type':'array','description':'(or: {~type~:~null~})',` +
			`'items':{'type':'string','description':'(or: any other JSON value)'}}`},
}

func parse(t testing.TB, text string) outline.Value {
	t.Helper()
	root, invalid := new(outline.Doc).Parse(text)
	if invalid != nil {
		t.Fatalf("%v in %s", invalid, text)
	}
	return root
}

func TestForms(t *testing.T) {
	for _, e := range examples {
		given := parse(t, quotes.Replace(e.given))
		if fits := e.form.Fits(given); fits != (e.want == "") {
			t.Errorf("%s: Fits is %t", e.name, fits)
		}
		if got, _ := e.form.Append(nil, given); e.want != "" && string(got) != quotes.Replace(e.want) {
			t.Errorf("%s:\n got %s\nwant %s", e.name, got, quotes.Replace(e.want))
		}
	}
}

func TestFitsAllocatesNothing(t *testing.T) {
	given := parse(t, quotes.Replace(examples[0].given))
	if allocs := testing.AllocsPerRun(100, func() { openAI.Fits(given) }); allocs > 0 {
		t.Errorf("%v allocations", allocs)
	}
}

func TestReferencesThatMultiplyAreCutShort(t *testing.T) {
	var definitions []string
	for i := range 40 {
		next := fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)
		definitions = append(definitions,
			fmt.Sprintf(`"d%d":{"type":"object","properties":{"left":%s,"right":%s}}`, i, next, next))
	}
	text := `{"$ref":"#/$defs/d0","$defs":{` + strings.Join(definitions, ",") + `}}`
	got, ok := normal.Append(nil, parse(t, text))
	if !ok || len(got) > maxGrowth*len(text)+spareBytes {
		t.Fatalf("ok is %t, and %d bytes became %d", ok, len(text), len(got))
	}
	if !parse(t, string(got)).Get("properties").Get("left").Get("properties").Get("right").Given() {
		t.Errorf("the first levels are missing from %s", got)
	}
}

func checkEveryForm(t *testing.T, text string) (refused int) {
	root, invalid := new(outline.Doc).Parse(text)
	if invalid != nil {
		return 0
	}
	for _, form := range forms {
		got, ok := form.Append(nil, root)
		if !ok {
			refused++
			continue
		}
		if again, _ := form.Append(nil, root); string(again) != string(got) {
			t.Fatalf("%+v: %s gave both %s and %s", form, text, got, again)
		}
		if !form.Fits(parse(t, string(got))) || len(got) > maxGrowth*len(text)+spareBytes+1 {
			t.Fatalf("%+v: %s\nbecame %s, which does not fit", form, text, got)
		}
	}
	return refused
}

// A result that fits is never rewritten, so this also shows that rewriting is idempotent.
func FuzzResultFits(f *testing.F) {
	for _, e := range examples {
		f.Add(quotes.Replace(e.given))
	}
	f.Fuzz(func(t *testing.T, text string) { checkEveryForm(t, text) })
}

func TestACacheTellsFormsApartAndSparesTheWork(t *testing.T) {
	var cache Cache
	given := parse(t, `{"oneOf":[{"properties":{"a":{"type":["integer"],"minimum":1,"pattern":"(?=a)"}}}]}`)
	for _, form := range forms {
		want, _ := form.Append(nil, given)
		if got := cache.Rewrite(&form, given, nil); got != want.AsRaw() {
			t.Errorf("%+v gave %s, want %s", form, got, want)
		}
		if allocs := testing.AllocsPerRun(100, func() { cache.Rewrite(&form, given, nil) }); allocs > 0 {
			t.Errorf("%+v: %v allocations for a schema that was seen before", form, allocs)
		}
	}
	for i := range 20000 {
		cache.Rewrite(&normal, parse(t, fmt.Sprintf(`{"const":%d}`, i)), nil)
	}
	if len(cache.bySource) >= 20000 {
		t.Error("the cache forgets nothing")
	}
}
