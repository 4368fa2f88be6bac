package proxy

import (
	"net/http"
	"strings"
)

// A location is what a request's path says.
type location struct {
	path  string // of the endpoint, below /v1
	model string // "" unless the path names one, which then stands in for the body's
	azure bool   // Azure has such paths, so the query may have an api-version, which is not for the upstream
}

// locate reads OpenAI's and Anthropic's paths, Azure's, and those from when models were called engines.
func locate(path string) location {
	at := location{path: belowVersion(path)}
	if strings.HasPrefix(at.path, "/openai/") {
		at.path, at.azure = belowVersion(at.path[len("/openai"):]), true
	}
	for _, prefix := range [...]string{"/deployments", "/engines"} {
		if rest, ok := strings.CutPrefix(at.path, prefix); ok && (rest == "" || rest[0] == '/') {
			at.path, at.model = cutModel(rest)
			at.azure = true
			break
		}
	}
	return at
}

// cutModel splits "/MODEL/ENDPOINT", where the model's name may hold slashes. With no endpoint, the path is
// that of a list of models, or of one.
func cutModel(path string) (endpointPath, model string) {
	if path == "" {
		return "/models", ""
	}
	for i := len("/m"); i < len(path); i++ {
		if path[i] != '/' {
			continue
		}
		if e := endpoints[path[i:]]; e != nil && e.methods == http.MethodPost {
			return path[i:], strings.TrimSuffix(path[1:i], "/v1")
		}
	}
	return "/models" + path, ""
}
