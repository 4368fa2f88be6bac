package config

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v3"
)

// into makes a field that parses a scalar into *dst.
func into[T any](dst *T, parse func(string) (T, error)) func(value) {
	return func(v value) {
		parsed, err := parse(v.text())
		if err != nil {
			v.fail("%v", err)
			return
		}
		*dst = parsed
	}
}

// listInto makes a field of a list, which may also be written as one value
// with commas, the only form that a variable has.
func listInto(dst *[]string, parse func(string) (string, error)) func(value) {
	return func(v value) {
		*dst = nil
		for _, item := range v.items() {
			words := []string{item.text()}
			if v.node.Kind == yaml.ScalarNode {
				words = strings.Split(strings.TrimSuffix(words[0], ","), ",")
			}
			for _, word := range words {
				parsed, err := parse(strings.TrimSpace(word))
				if err != nil {
					item.fail("%v", err)
					continue
				}
				*dst = append(*dst, parsed)
			}
		}
	}
}

// keep makes a field that is read later, when what it depends on is known.
func keep(dst *value) func(value) {
	return func(v value) { *dst = v }
}

func parseName(text string) (string, error) {
	if text == "" {
		return "", errors.New("is empty")
	}
	return text, nil
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither true nor false", text)
}

func oneOf(choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		if choice := strings.ToLower(text); slices.Contains(choices, choice) {
			return choice, nil
		}
		return "", fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
	}
}

func parseCount(text string) (int, error) {
	n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 32)
	if err != nil || n <= 0 {
		return 0, fmt.Errorf("%q is not a whole number from 1 to %d", text, math.MaxInt32)
	}
	return int(n), nil
}

// deepest keeps the JSON libraries' recursion far from the stack's limit.
const deepest = 10_000

func parseDepth(text string) (int, error) {
	n, err := parseCount(text)
	if n > deepest {
		return 0, fmt.Errorf("%d is above the greatest depth, %d", n, deepest)
	}
	return n, err
}

func parseSize(text string) (int, error) {
	n, err := humanize.ParseBytes(text)
	// The library skips commas, and would read 1,5MB as fifteen.
	if err != nil || n == 0 || n > math.MaxInt/4 || strings.Contains(text, ",") {
		return 0, fmt.Errorf("%q is not a positive size, such as 512KiB or 64MiB", text)
	}
	return int(n), nil
}

// ParseDuration reads a positive length of time, which may be in days.
func ParseDuration(text string) (time.Duration, error) {
	compact, scale := strings.ToLower(strings.ReplaceAll(text, " ", "")), time.Duration(1)
	if days, ok := strings.CutSuffix(compact, "d"); ok {
		compact, scale = days+"h", day/time.Hour
	}
	d, err := time.ParseDuration(compact)
	if err != nil || d <= 0 || d > math.MaxInt64/scale {
		return 0, fmt.Errorf(
			"%q is not a positive length of time with a unit, such as 500ms, 15s, 10m, 2h or 30d", text)
	}
	return d * scale, nil
}

var amount = regexp.MustCompile(`^(\d{0,12})(?:\.(\d{0,6})0*)?$`)

// ParseAmount reads a decimal sum of money exactly, as millionths.
func ParseAmount(text string) (int64, error) {
	parts := amount.FindStringSubmatch(text)
	if parts == nil || parts[1]+parts[2] == "" {
		return 0, fmt.Errorf("%q is not an amount such as 5 or 0.25, with at most six decimals", text)
	}
	return strconv.ParseInt(parts[1]+(parts[2] + "000000")[:6], 10, 64)
}
