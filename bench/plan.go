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

// choose returns the workloads that the flags ask for, each with the routes to run it on.
func choose(o options) ([]workload, error) {
	all := append(core(), wide()...)
	workloads, err := pick("workload", o.workloads, all, map[string][]workload{"core": core(), "wide": wide()})
	if err != nil {
		return nil, err
	}
	routes, err := pick("route", o.routes, allRoutes(), nil)
	if err != nil {
		return nil, err
	}
	var plan []workload
	for _, w := range workloads {
		if len(routes) > 0 {
			w.routes = slices.DeleteFunc(slices.Clone(routes), func(r route) bool { return w.only && !slices.Contains(w.routes, r) })
		}
		w.rows[0].Name = cmp.Or(w.rows[0].Name, w.name)
		if len(w.routes) > 0 && (w.request != nil || o.requests != "") {
			plan = append(plan, w)
		}
	}
	if len(plan) == 0 {
		return nil, errors.New("nothing to run: the folder workload needs -requests, and freeform, stop, chain and count have only some routes")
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
			return nil, fmt.Errorf("no %s is called %q: choose from %s", kind, name, strings.Join(slices.Sorted(maps.Keys(named)), ", "))
		}
		for _, choice := range named[name] {
			wanted[choice.String()] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(choices), func(choice T) bool { return !wanted[choice.String()] }), nil
}
