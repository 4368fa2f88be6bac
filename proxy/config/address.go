package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
)

const unixPrefix = "unix:"

// parseListen reads an address to listen on. A bare port is on loopback.
func parseListen(text string) (string, error) {
	if path, ok := strings.CutPrefix(text, unixPrefix); ok {
		if path == "" {
			return "", errors.New("unix: needs the socket's path after it")
		}
		return unixPrefix + strings.TrimPrefix(path, "//"), nil
	}
	address := strings.TrimSuffix(strings.TrimPrefix(strings.ToLower(text), "http://"), "/")
	if !strings.Contains(address, ":") {
		address = "127.0.0.1:" + address
	}
	_, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", fmt.Errorf("%q is not an address such as %s, [::1]:8484 or unix:/run/triglot.sock",
			text, DefaultListen)
	}
	return address, nil
}

// listensLocally reports whether only this machine can reach an address.
func listensLocally(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	return strings.HasPrefix(address, unixPrefix) || isLoopback(host)
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// parseOrigin returns an origin as a browser sends it.
func parseOrigin(text string) (string, error) {
	if text == "*" {
		return text, nil
	}
	u, err := url.Parse(strings.ToLower(text))
	if err != nil || u.Scheme == "" || u.Host == "" || strings.Trim(u.Path, "/") != "" ||
		strings.Contains(u.Host, "*") {
		return "", fmt.Errorf("%q is not an origin such as https://app.example or http://localhost:3000", text)
	}
	return u.Scheme + "://" + strings.TrimSuffix(u.Host, ":"+defaultPorts[u.Scheme]), nil
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

// parseHost returns a host name without its port.
func parseHost(text string) (string, error) {
	u, err := url.Parse("//" + strings.ToLower(text))
	if err != nil || u.Hostname() == "" || u.Path != "" || text != "*" && strings.Contains(text, "*") {
		return "", fmt.Errorf("%q is not a host name such as triglot.internal", text)
	}
	return u.Hostname(), nil
}
