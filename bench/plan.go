//go:build linux

package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/triglot-proxy/triglot/bench/internal/traffic"
)

type route struct{ client, upstream traffic.Format }

func (r route) String() string { return string(r.client + ":" + r.upstream) }

func allRoutes() []route {
	var routes []route
	for _, client := range traffic.Formats {
		for _, upstream := range traffic.Formats {
			routes = append(routes, route{client, upstream})
		}
	}
	return routes
}

func translating() []route {
	return slices.DeleteFunc(allRoutes(), func(r route) bool { return r.client == r.upstream })
}

// ring has each format once as the client's and once as the upstream's, which takes in every reader and writer.
var ring = []route{
	{traffic.Chat, traffic.Messages}, {traffic.Messages, traffic.Responses}, {traffic.Responses, traffic.Chat},
}

// choose returns the workloads that the flags ask for, each with the routes to run it on.
func choose(o options) ([]workload, error) {
	groups := map[string][]workload{"core": core(), "counts": counts(), "wide": wide(), "features": features()}
	workloads, err := pick("workload", o.workloads, slices.Concat(core(), counts(), wide(), features()), groups)
	if err != nil {
		return nil, err
	}
	routes, err := pick("route", o.routes, allRoutes(), nil)
	if err != nil {
		return nil, err
	}
	var plan []workload
	for _, w := range workloads {
		switch {
		case len(routes) == 0, w.only && len(routes) == len(allRoutes()):
		case w.only:
			unasked := func(r route) bool { return !slices.Contains(routes, r) }
			w.routes = slices.DeleteFunc(slices.Clone(w.routes), unasked)
		default:
			w.routes = routes
		}
		w.rows[0].Name = cmp.Or(w.rows[0].Name, w.name)
		if len(w.routes) > 0 && (w.request != nil || o.requests != "") {
			plan = append(plan, w)
		}
	}
	if len(plan) == 0 {
		return nil, errors.New("nothing to run: the folder workload needs -requests, and some have only certain routes")
	}
	return plan, nil
}

func (w workload) String() string { return w.name }

// pick resolves a list of names, groups and "all" to the choices that it means, each once and in their own order.
func pick[T fmt.Stringer](kind, list string, choices []T, groups map[string][]T) ([]T, error) {
	named := map[string][]T{"all": choices}
	maps.Copy(named, groups)
	for _, choice := range choices {
		named[choice.String()] = []T{choice}
	}
	wanted := map[string]bool{}
	for _, name := range strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " ")) {
		if named[name] == nil {
			return nil, fmt.Errorf("no %s is called %q: choose from %s",
				kind, name, strings.Join(slices.Sorted(maps.Keys(named)), ", "))
		}
		for _, choice := range named[name] {
			wanted[choice.String()] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(choices), func(choice T) bool { return !wanted[choice.String()] }), nil
}
