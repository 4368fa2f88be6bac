package fit

import (
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate/profile"
)

// KeptBetas returns those of a client's beta flags that the server is sent.
func KeptBetas(betas string, p *profile.Profile) string {
	if len(p.OmitBetas) == 0 {
		return betas
	}
	flags := SplitBetas(betas)
	kept := slices.DeleteFunc(flags, func(flag string) bool { return slices.Contains(p.OmitBetas, flag) })
	if len(kept) == len(flags) {
		return betas
	}
	return strings.Join(kept, ",")
}

// SplitBetas lists the flags of a header.
func SplitBetas(betas string) []string {
	return strings.FieldsFunc(betas, func(c rune) bool { return c == ',' || c == ' ' })
}

func omitsBetas(d *draft) bool { return len(KeptBetas(d.Betas, d.Profile)) < len(d.Betas) }

func reportBetas(d *draft) { d.Report.Dropped.Add("anthropic-beta") }
