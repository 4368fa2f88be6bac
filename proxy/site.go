package proxy

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/proxy/internal/buffer"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
)

// checkSite keeps web pages out. A page on another site names itself in Origin.
// One that has pointed its own name at this machine is given away by Host.
func checkSite(r *request) *fault.Failure {
	host, origin := buffer.View(r.in.http.Request.Header.Host()), r.in.known.origin
	keyless := !r.setup.keys.Required()
	if keyless && r.in.Loopback() && !knownHost(host, r.setup.AllowHosts, netip.Addr.IsLoopback) {
		return fault.Refuse(http.StatusForbidden,
			"the Host %s is not allowed; add it to allow_hosts, or configure keys", fault.Clip(host))
	}
	if origin == "" {
		return nil
	}
	if listed(r.setup.AllowOrigins, origin) {
		r.reply.addHeader("Access-Control-Allow-Origin", origin)
		r.reply.addHeader("Access-Control-Expose-Headers", "*")
		r.reply.addHeader("Vary", "Origin")
		return nil
	}
	if sameOrigin(&r.in, origin, host) && (!keyless || knownHost(host, r.setup.AllowHosts, netip.Addr.IsValid)) {
		return nil // a page that we served
	}
	return fault.Refuse(http.StatusForbidden,
		"the Origin %s is not allowed; add it to allow_origins", fault.Clip(origin))
}

// sameOrigin also takes the browser's word, which no page can forge, since a server in front may have rewritten Host.
func sameOrigin(in *incoming, origin, host string) bool {
	_, site, _ := strings.Cut(origin, "://")
	return site != "" && (strings.EqualFold(site, host) || in.headers.Value("Sec-Fetch-Site") == "same-origin")
}

// knownHost reports whether a Host is a name that no stranger controls, or an accepted address.
func knownHost(host string, allowed []string, accept func(netip.Addr) bool) bool {
	if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
		host = host[:colon]
	}
	host = strings.Trim(host, "[].")
	if host == "" || strings.EqualFold(host, "localhost") || listed(allowed, host) {
		return true
	}
	address, err := netip.ParseAddr(host)
	return err == nil && accept(address)
}

func listed(list []string, name string) bool {
	return slices.ContainsFunc(list, func(entry string) bool { return entry == "*" || strings.EqualFold(entry, name) })
}

func isPreflight(in *incoming) bool { return in.known.origin != "" && in.http.IsOptions() }

func servePreflight(r *request) *fault.Failure {
	r.reply.addHeader("Access-Control-Allow-Methods", r.in.endpoint.methods)
	r.reply.addHeader("Access-Control-Allow-Headers", r.in.headers.Value("Access-Control-Request-Headers"))
	r.reply.addHeader("Access-Control-Max-Age", "600")
	r.reply.respond(http.StatusNoContent, "", nil)
	return nil
}
