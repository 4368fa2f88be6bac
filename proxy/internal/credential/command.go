package credential

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// maxOutput is far above any token that a server takes in a header.
const maxOutput = 64 << 10

// Command runs a program, with no shell and in the folder dir, and takes what it prints as a token.
func Command(words []string, dir string) Source {
	return func(ctx context.Context) (Credential, error) {
		var stdout, stderr boundedText
		program := exec.CommandContext(ctx, words[0], words[1:]...)
		program.Dir, program.Stdout, program.Stderr = dir, &stdout, &stderr
		program.WaitDelay = time.Second // for a child that it leaves behind, which holds the pipes open
		err := program.Run()

		token := strings.TrimSpace(strings.TrimPrefix(string(stdout), "\ufeff"))
		problem := problemOf(cmp.Or(ctx.Err(), err), token)
		if problem == "" {
			return Credential{Token: token, Expires: expiryOf(token)}, nil
		}
		summary := fmt.Sprintf("its api_key_command, %s, %s", filepath.Base(words[0]), problem)
		return Credential{}, &Error{summary, string(stderr)}
	}
}

func problemOf(err error, token string) string {
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("did not end within %v", fetchTimeout)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return fmt.Sprintf("failed (%v)", err)
	case token == "":
		return "printed nothing"
	case len(token) > maxOutput/2 || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) ||
		strings.HasPrefix(token, "{") || strings.HasPrefix(token, `"`):
		return "must print the key alone, with no label, quotes or JSON around it"
	}
	return ""
}

// expiryOf reads a JWT's expiry. Any other token has none.
func expiryOf(token string) time.Time {
	var claims jwt.RegisteredClaims
	if _, _, err := jwt.NewParser().ParseUnverified(token, &claims); err != nil || claims.ExpiresAt == nil {
		return time.Time{}
	}
	return claims.ExpiresAt.Time
}

// boundedText keeps the start of what is written to it.
type boundedText []byte

func (b *boundedText) Write(p []byte) (int, error) {
	*b = append(*b, p[:min(len(p), maxOutput-len(*b))]...)
	return len(p), nil
}
