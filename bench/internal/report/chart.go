package report

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

const (
	columns     = 3
	margin      = 20
	panelWidth  = 300
	labelWidth  = 84
	longestBar  = 130
	lineHeight  = 20
	titleHeight = 44
)

// The chart paints its own background, so it stays legible on a page whose theme is not the system's.
const style = `<style>
svg { --paper: #ffffff; --ink: #1f2328; --faint: #59636e; --other: #afb8c1; --subject: #0969da;
  font: 12px system-ui, sans-serif }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --ink: #f0f6fc; --faint: #9198a1; --other: #545d68; --subject: #4493f8 }
}
.paper { fill: var(--paper) } text { fill: var(--ink) } .title { font-weight: 600 }
text.other { fill: var(--faint) } rect.other { fill: var(--other) } rect.subject { fill: var(--subject) }
</style>`

// Chart draws the headline figures as SVG: a panel for each charted row, each on its own linear scale.
func (r Report) Chart() string {
	rows := slices.DeleteFunc(slices.Clone(r.Rows), func(row Row) bool { return !row.Charted })
	panelHeight := titleHeight + (2+len(r.Peers))*lineHeight
	width := columns*panelWidth + margin
	height := (len(rows)+columns-1)/columns*panelHeight + 2*margin + lineHeight

	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" `+
		`viewBox="0 0 %[1]d %[2]d" role="img">`+"\n", width, height)
	svg.WriteString("<title>What triglot costs beside other proxies</title>\n" + style + "\n")
	svg.WriteString(`<rect class="paper" width="100%" height="100%" rx="6"/>` + "\n")
	for i, row := range rows {
		fmt.Fprintf(&svg, `<g transform="translate(%d %d)">`+"\n",
			margin+i%columns*panelWidth, margin+i/columns*panelHeight)
		r.panel(&svg, row)
		svg.WriteString("</g>\n")
	}
	fmt.Fprintf(&svg, `<text class="other" x="%d" y="%d">%s</text>`+"\n</svg>\n", margin, height-margin,
		"Shorter is better. nginx only forwards bytes. "+
			"triglot is shown on its worst translating route, any peer on its best.")
	return svg.String()
}

func (r Report) panel(svg *strings.Builder, row Row) {
	worst := row.worst()
	bars := []Result{row.result(Baseline, worst.Route), worst}
	for _, peer := range r.Peers {
		bars = append(bars, row.best(peer))
	}
	bars = slices.DeleteFunc(bars, func(bar Result) bool { return len(bar.Samples) == 0 })
	longest := 1e-9
	for _, bar := range bars {
		longest = max(longest, bar.Median())
	}

	fmt.Fprintf(svg, `<text class="title" y="12">%s</text>`+"\n", html.EscapeString(row.Title))
	for i, bar := range bars {
		class, y := "other", (i+1)*lineHeight+4
		if bar.Proxy == Subject {
			class = "subject"
		}
		length := max(1, longestBar*bar.Median()/longest)
		fmt.Fprintf(svg, `<text class=%[1]q y="%[2]d">%[3]s</text>`+
			`<rect class=%[1]q x="%[4]d" y="%[5]d" width="%.1[6]f" height="14"/>`+
			`<text class=%[1]q x="%.1[7]f" y="%[2]d">%[8]s</text>`+"\n",
			class, y+11, html.EscapeString(bar.Proxy), labelWidth, y, length,
			labelWidth+length+6, html.EscapeString(Figure(bar.Median(), row.Unit)))
	}
}
