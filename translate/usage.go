package translate

import "github.com/triglot-proxy/triglot/translate/internal/model"

// Usage counts tokens.
type Usage struct {
	Input        int // including the cached ones
	CacheRead    int
	CacheWrite   int
	CacheWrite1h int // the part of CacheWrite that is cached for an hour
	Output       int // including reasoning
	Reasoning    int
	Estimated    bool // the upstream has not given all of it
}

// Plus returns the sum of two calls' usage.
func (u Usage) Plus(other Usage) Usage { return Usage(model.Usage(u).Plus(model.Usage(other))) }
