package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const absent = "–"

// Markdown is the whole report, aligned so that it also reads on a terminal.
func (r Report) Markdown() string {
	sections := []string{
		"- " + strings.Join(r.Setting, "\n- ") + "\n",
		"triglot on its worst translating route, nginx on the same bytes, " +
			"and each peer on its best translating route:\n",
		r.headline(),
	}
	for _, proxy := range append([]string{Subject}, r.Peers...) {
		sections = append(sections, proxy+" on each route, with the ratio to nginx:\n", r.byRoute(proxy))
	}
	return strings.Join(append(sections, r.failures()...), "\n")
}

// Figure writes a value to three significant digits, or whole if it has more.
func Figure(value float64, unit string) string {
	if math.IsNaN(value) {
		return absent
	}
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.2e", value), 64)
	if math.Abs(value) >= 1000 {
		rounded = math.Round(value)
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64) + " " + unit
}

func (r Result) withSpread(unit string) string {
	switch {
	case r.Failure != "":
		return "failed"
	case len(r.Samples) < 2 || r.Median() == 0:
		return Figure(r.Median(), unit)
	}
	return fmt.Sprintf("%s ±%.0f%%", Figure(r.Median(), unit), 100*r.spread())
}

func (r Report) headline() string {
	lines := [][]string{append([]string{"Workload", Subject, Baseline, "Ratio", "Target", "Worst route"}, r.Peers...)}
	for _, row := range r.Rows {
		worst := row.worst()
		baseline := row.result(Baseline, worst.Route)
		line := []string{
			"`" + row.Name + "`: " + row.Title, worst.withSpread(row.Unit), baseline.withSpread(row.Unit),
			Figure(ratio(worst, baseline), "×"), row.verdict(worst), worst.Route.String(),
		}
		for _, peer := range r.Peers {
			line = append(line, row.best(peer).withSpread(row.Unit))
		}
		lines = append(lines, line)
	}
	return table(lines)
}

func (row Row) verdict(worst Result) string {
	target, score := row.Target, row.score(worst)
	if target.Limit == 0 {
		return ""
	}
	text := Figure(target.Limit, row.Unit)
	if target.Proxy != "" {
		text = Figure(target.Limit, "× "+target.Proxy)
	}
	switch {
	case math.IsNaN(score):
		return text + ": not measured"
	case score <= target.Limit:
		text += ": met"
	default:
		text += ": missed"
	}
	if target.Proxy != "" && target.Proxy != Baseline {
		text += " at " + Figure(score, "×")
	}
	return text
}

// byRoute leaves out the rows that have one route, which the headline gives.
func (r Report) byRoute(proxy string) string {
	rows := slices.DeleteFunc(slices.Clone(r.Rows), func(row Row) bool {
		return !slices.ContainsFunc(row.Results, func(r Result) bool { return r.Route != row.Results[0].Route })
	})
	var routes []Route
	for _, row := range rows {
		for _, result := range row.Results {
			routes = append(routes, result.Route)
		}
	}
	slices.Sort(routes)
	routes = slices.Compact(routes)

	lines := [][]string{{"Workload"}}
	for _, route := range routes {
		lines[0] = append(lines[0], route.String())
	}
	for _, row := range rows {
		line := []string{"`" + row.Name + "`"}
		for _, route := range routes {
			result := row.result(proxy, route)
			cell := Figure(result.Median(), row.Unit)
			if times := ratio(result, row.result(Baseline, route)); !math.IsNaN(times) {
				cell += " (" + Figure(times, "×") + ")"
			} else if result.Failure != "" {
				cell = "failed"
			}
			line = append(line, cell)
		}
		lines = append(lines, line)
	}
	return table(lines)
}

// failures lists, for each proxy, route and reason, the rows that failed.
func (r Report) failures() []string {
	var lines []string
	index := map[string]int{}
	for _, row := range r.Rows {
		for _, result := range row.Results {
			if result.Failure == "" {
				continue
			}
			reason := strings.Join(strings.Fields(strings.ReplaceAll(result.Failure, "`", "'")), " ")
			key := fmt.Sprintf("- %s failed %s with `%s`", result.Proxy, result.Route, reason)
			if i, seen := index[key]; seen {
				lines[i] += ", `" + row.Name + "`"
				continue
			}
			index[key] = len(lines)
			lines = append(lines, key+": `"+row.Name+"`")
		}
	}
	slices.Sort(lines)
	return append(lines, "")
}

func table(lines [][]string) string {
	widths := make([]int, len(lines[0]))
	rule := make([]string, len(widths))
	for i := range widths {
		for _, line := range lines {
			widths[i] = max(widths[i], utf8.RuneCountInString(line[i]))
		}
		rule[i] = strings.Repeat("-", widths[i])
	}
	var out strings.Builder
	for _, line := range slices.Insert(lines, 1, rule) {
		for i, cell := range line {
			fmt.Fprintf(&out, "| %-*s ", widths[i], strings.ReplaceAll(cell, "|", `\|`))
		}
		out.WriteString("|\n")
	}
	return out.String()
}
