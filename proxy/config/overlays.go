package config

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// readOverrides turns `body` into edits of the upstream's request. It merges
// as a JSON merge patch does: a mapping goes member by member, null deletes,
// and anything else replaces. At the top, a.b is short for a: {b: ...}.
func readOverrides(body value) []translate.Override {
	var edits []translate.Override
	for _, e := range body.entries() {
		if e.name == "model" || e.name == "stream" {
			e.fail("is set by triglot, and cannot be overridden")
		}
		edits = appendEdits(edits, strings.Split(e.name, "."), e.value)
	}
	return edits
}

func appendEdits(edits []translate.Override, names []string, v value) []translate.Override {
	if slices.Contains(names, "") {
		v.fail("a field's name is empty")
	}
	if v.node.Kind == yaml.MappingNode && len(v.node.Content) > 0 {
		for _, e := range v.entries() {
			edits = appendEdits(edits, append(slices.Clip(names), e.name), e.value)
		}
		return edits
	}
	edit := translate.Override{Path: sjsonPath(names)}
	if !v.isNull() {
		var tree any // whatever JSON the operator wrote
		err := v.resolved().Decode(&tree)
		if err == nil {
			edit.JSON, err = json.Marshal(tree)
		}
		if err != nil {
			v.fail("cannot be written as JSON")
		}
	}
	return append(edits, edit)
}

func sjsonPath(names []string) string {
	steps := make([]string, len(names))
	for i, name := range names {
		steps[i] = gjson.Escape(name)
		// Unmarked, a number is an index: logit_bias would grow a long array.
		if strings.Trim(name, "-0123456789") == "" {
			steps[i] = ":" + steps[i]
		}
	}
	return strings.Join(steps, ".")
}

// readProfile checks settings that overlay a profile, and returns them.
func readProfile(settings value) *yaml.Node {
	if !settings.given() {
		return nil
	}
	before := len(settings.loader.mistakes)
	settings.read(profileFields())
	if len(settings.loader.mistakes) > before {
		return nil
	}
	return settings.resolved()
}

// profileFields derives the known keys from the type, so that a new quirk can
// be overridden as soon as it exists.
func profileFields() fields {
	known := fields{}
	for field := range reflect.TypeFor[profile.Profile]().Fields() {
		name := field.Tag.Get("yaml")
		if name == "-" {
			continue
		}
		known[name] = func(v value) {
			if err := v.resolved().Decode(reflect.New(field.Type).Interface()); err != nil {
				v.fail("%s", yamlMessage().FindStringSubmatch(yamlMessages(err)[0])[2])
			}
		}
	}
	return known
}
