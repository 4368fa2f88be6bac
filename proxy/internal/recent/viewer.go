package recent

import (
	"slices"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/auth"
	"github.com/triglot-proxy/triglot/proxy/store"
)

// nobody owns the requests that came without a key, or with one that proves nothing.
var nobody store.Scope

// OwnerOf returns whose a caller's requests are. A key that triglot does not check counts only
// if an upstream may: otherwise it is whatever an SDK had to be given.
func OwnerOf(c *auth.Caller, cfg *config.Config) store.Scope {
	passes := func(u *config.Upstream) bool { return u.PassKey }
	if c.Checked || !auth.IsPlaceholder(c.Key) && slices.ContainsFunc(cfg.Upstreams, passes) {
		return c.Scope
	}
	return nobody
}

// A Viewer is a caller who looks at the list.
type Viewer struct {
	owner   store.Scope
	soleKey bool // so its holder runs the proxy, and also sees what was refused for want of it
}

// ViewerOf returns the viewer for a caller who has been let in.
func ViewerOf(c *auth.Caller, cfg *config.Config) Viewer {
	return Viewer{OwnerOf(c, cfg), c.Checked && !c.Shared}
}

func (v Viewer) sees(owner store.Scope) bool { return owner == v.owner || v.soleKey && owner == nobody }
