package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Pool is an upstream that is written with a list of URLs or of keys. Each
// member is an Upstream of its own, and has its own Target wherever the pool is named.
type Pool struct {
	Name      string // as written
	MemberIDs []string

	origin  string // of its members' reasoning
	members []*Upstream
}

// WrittenName is the upstream's name in the config, which a pool's members share.
func (u *Upstream) WrittenName() string {
	if u.Pool != nil {
		return u.Pool.Name
	}
	return u.Name
}

// OneUpstream reports whether the config names a single upstream, which may be a pool.
func (c *Config) OneUpstream() bool {
	return !slices.ContainsFunc(c.Upstreams, func(u *Upstream) bool {
		return u.WrittenName() != c.Upstreams[0].WrittenName()
	})
}

// SharesPool reports whether two targets are one as written, on members of a pool.
func (t *Target) SharesPool(other *Target) bool {
	return t.Upstream.Pool != nil && t.Upstream.Pool == other.Upstream.Pool && t.position == other.position
}

// resolvePool returns an upstream, or a pool's first member, which stands for the pool until expandPools.
func (l *loader) resolvePool(s *upstreamSettings, alone bool) *Upstream {
	before := len(l.mistakes)
	written := s.members()
	members := make([]*Upstream, len(written))
	for i, settings := range written {
		members[i] = l.resolveUpstream(settings, alone)
	}
	if len(members) > 1 && len(l.mistakes) == before {
		checkMembers(members, written)
		formPool(members)
	}
	return members[0]
}

// members returns settings that have one URL and one key each. There is at least one.
func (s *upstreamSettings) members() []*upstreamSettings {
	urls, keys, files := listed(s.url), listed(s.apiKey), listed(s.apiKeyFile)
	if len(urls) == 1 {
		urls = splitAtCommas(urls[0], hasScheme)
	}
	if s.apiKeys.given() {
		if s.apiKey.given() {
			s.apiKeys.fail("the key is also given as %s; keep one of the two", s.apiKey.key)
		}
		keys = listed(s.apiKeys)
		if len(keys) == 1 {
			keys = splitAtCommas(keys[0], func(string) bool { return true })
		}
		requireText(keys)
	}
	count := max(len(keys), len(files))
	if len(urls) > 1 && count > 1 && len(urls) != count {
		cmp.Or(s.apiKeys, s.apiKey, s.apiKeyFile).fail(
			"has %d keys for %d URLs; give one key for all of them, or one for each", count, len(urls))
	}
	members := make([]*upstreamSettings, max(len(urls), count))
	for i := range members {
		m := new(*s)
		m.url, m.apiKey, m.apiKeyFile = urls[i%len(urls)], keys[i%len(keys)], files[i%len(files)]
		members[i] = m
	}
	return members
}

// listed returns the items of a setting that may be a list. There is at least one, which may not be given.
func listed(v value) []value {
	if !v.given() || v.node.Kind != yaml.SequenceNode {
		return []value{v}
	}
	items := v.items()
	if len(items) == 0 {
		v.fail("the list is empty")
		return []value{v}
	}
	requireText(items)
	return items
}

func requireText(items []value) {
	for _, item := range items {
		if item.text() == "" {
			item.fail("is empty")
		}
	}
}

func hasScheme(word string) bool { return strings.Contains(word, "://") }

// splitAtCommas reads a list in the only form that a variable or a flag has, if each word is an item.
func splitAtCommas(v value, isItem func(string) bool) []value {
	if !v.given() || v.node.Kind != yaml.ScalarNode {
		return []value{v}
	}
	var items []value
	for word := range strings.SplitSeq(strings.TrimSuffix(v.text(), ","), ",") {
		if !isItem(strings.TrimSpace(word)) {
			return []value{v}
		}
		items = append(items, v.child(scalar(word), fmt.Sprintf("%s[%d]", v.key, len(items)), v.line))
	}
	if len(items) == 1 {
		return []value{v}
	}
	return items
}

// checkMembers refuses members that cannot stand in for each other, or are the same.
func checkMembers(members []*Upstream, written []*upstreamSettings) {
	for i, u := range members {
		s := written[i]
		if first := members[0]; u.Format != first.Format {
			s.url.fail("speaks %s and the first URL %s, but a pool has one format; "+
				"set format, or make them two upstreams", u.Format, first.Format)
		}
		same := slices.IndexFunc(members[:i], func(other *Upstream) bool {
			return other.URL.String() == u.URL.String() && other.APIKey == u.APIKey
		})
		if same < 0 {
			continue
		}
		repeated := s.url
		if repeated == written[same].url {
			repeated = cmp.Or(s.apiKey, s.apiKeyFile)
		}
		repeated.fail("repeats item %d of the list", same+1)
	}
}

// formPool makes upstreams the members of one pool. Apart from names, nothing depends on their order.
func formPool(members []*Upstream) {
	named := slices.MinFunc(members, func(a, b *Upstream) int { return cmp.Compare(a.Name, b.Name) })
	pool := &Pool{Name: named.Name, origin: named.hostOrigin(), members: members}
	hosts, addresses := map[string]int{}, map[string]int{}
	for _, u := range members {
		hosts[u.URL.Host]++
		addresses[u.address()]++
		if u.hostOrigin() != named.hostOrigin() {
			pool.origin = "pool " + pool.Name
		}
	}
	for i, u := range members {
		label, identity := u.URL.Host, u.address()
		if len(hosts) < len(members) {
			label = strconv.Itoa(i + 1)
		}
		if addresses[identity] > 1 { // otherwise a member stays the same when its key is rotated
			identity += "?" + u.URL.RawQuery + " " + u.APIKey
		}
		digest := sha256.Sum256([]byte(identity))
		u.Pool, u.Name, u.MemberID = pool, pool.Name+"/"+label, hex.EncodeToString(digest[:8])
		pool.MemberIDs = append(pool.MemberIDs, u.MemberID)
		if u.Origin != claudeOrigin {
			u.Origin = pool.origin
		}
	}
}

func (u *Upstream) address() string { return u.URL.Host + u.URL.Path }

// expandPools puts a pool's members wherever its first one has stood for it.
func (c *Config) expandPools() {
	var upstreams []*Upstream
	for _, u := range c.Upstreams {
		upstreams = append(upstreams, u.withPeers()...)
	}
	c.Upstreams = upstreams
	for _, m := range append(slices.Clip(c.Models), c.Passthrough) {
		if m == nil {
			continue
		}
		var targets []*Target
		for position, written := range m.Targets {
			for _, u := range written.Upstream.withPeers() {
				t := new(*written)
				t.Upstream, t.position = u, position
				u.hide(t.Overrides)
				targets = append(targets, t)
			}
		}
		m.Targets = targets
	}
}

func (u *Upstream) withPeers() []*Upstream {
	if u.Pool == nil {
		return []*Upstream{u}
	}
	return u.Pool.members
}

// targetsLike returns a target for a model on u, and on each other member of its pool.
func (c *Config) targetsLike(u *Upstream, model string) (targets []*Target) {
	for _, other := range c.Upstreams {
		if other == u || u.Pool != nil && other.Pool == u.Pool && other.Format == u.Format {
			targets = append(targets, other.target(model))
		}
	}
	return targets
}
