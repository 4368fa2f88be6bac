package proxy

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/translate"
)

// checkSite keeps web pages out. A page on another site names itself in Origin.
// One that has pointed its own name at this machine is given away by Host.
func (c *call) checkSite() *translate.Error {
	host, origin := borrow(c.headers().Host()), borrow(c.sent.origin)
	keyless := !c.door.requiresKey(c.setup)
	if keyless && c.conn.Loopback() && !c.knownHost(host, netip.Addr.IsLoopback) {
		return refusal(http.StatusForbidden, "the Host %s is not allowed; add it to allow_hosts, or configure keys", clip(host))
	}
	if origin == "" {
		return nil
	}
	if listed(c.setup.AllowOrigins, origin) {
		c.addHeader("Access-Control-Allow-Origin", origin)
		c.addHeader("Access-Control-Expose-Headers", "*")
		c.addHeader("Vary", "Origin")
		return nil
	}
	if c.sameOrigin(origin, host) && (!keyless || c.knownHost(host, netip.Addr.IsValid)) {
		return nil // a page that we served
	}
	return refusal(http.StatusForbidden, "the Origin %s is not allowed; add it to allow_origins", clip(origin))
}

// sameOrigin also takes the browser's word, which no page can forge, since a server in front may have rewritten Host.
func (c *call) sameOrigin(origin, host string) bool {
	_, site, _ := strings.Cut(origin, "://")
	return site != "" && (strings.EqualFold(site, host) || string(c.headers().Peek("Sec-Fetch-Site")) == "same-origin")
}

// knownHost reports whether a Host is a name that no stranger controls, or an accepted address.
func (c *call) knownHost(host string, accept func(netip.Addr) bool) bool {
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host = host[:colon]
	}
	host = strings.Trim(host, "[].")
	if host == "" || strings.EqualFold(host, "localhost") || listed(c.setup.AllowHosts, host) {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && accept(address)
}

func listed(list []string, name string) bool {
	return slices.ContainsFunc(list, func(entry string) bool { return entry == "*" || strings.EqualFold(entry, name) })
}

func (c *call) isPreflight() bool { return c.sent.origin != nil && c.http.IsOptions() }

func (c *call) servePreflight() *translate.Error {
	c.addHeader("Access-Control-Allow-Methods", c.endpoint.methods)
	c.addHeader("Access-Control-Allow-Headers", borrow(c.headers().Peek("Access-Control-Request-Headers")))
	c.addHeader("Access-Control-Max-Age", "600")
	return c.respond(http.StatusNoContent, "", nil)
}
