package agent

import (
	"slices"
	"strings"
)

// arguments are a program's, without its name.
type arguments []string

// options returns how many come before a "--", after which nothing is an option.
func (args arguments) options() int {
	if i := slices.Index(args, "--"); i >= 0 {
		return i
	}
	return len(args)
}

// has reports whether an option is used, with or without a value.
func (args arguments) has(name string) bool {
	return slices.ContainsFunc(args[:args.options()], func(arg string) bool {
		return arg == name || strings.HasPrefix(arg, name+"=")
	})
}

// take removes every use of an option that has a value, and returns the last value.
func (args *arguments) take(names ...string) (value string) {
	all, end := *args, args.options()
	var kept arguments
	for i := 0; i < end; i++ {
		name, attached, isAttached := strings.Cut(all[i], "=")
		switch {
		case !slices.Contains(names, name) || !isAttached && i+1 == end:
			kept = append(kept, all[i])
		case isAttached:
			value = attached
		default:
			i++
			value = all[i]
		}
	}
	*args = slices.Concat(kept, all[end:])
	return value
}

func (args *arguments) prepend(words ...string) { *args = slices.Concat(words, *args) }
