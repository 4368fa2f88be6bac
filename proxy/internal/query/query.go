// Package query reads the parameters of a URL's query.
package query

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/triglot-proxy/triglot/translate"
)

// Count reads the text of a parameter that counts from 1. Its error is a *translate.Error.
func Count[N int | int64](name, text string, absent, most N) (N, error) {
	if text == "" {
		return absent, nil
	}
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 1 || n > int64(most) {
		return 0, Invalid(name, fmt.Sprintf("%s must be a whole number from 1 to %d", name, most))
	}
	return N(n), nil
}

// Invalid is the *translate.Error for a parameter that cannot be used.
func Invalid(name, message string) error {
	return &translate.Error{Status: http.StatusBadRequest, Param: name, Message: message}
}
