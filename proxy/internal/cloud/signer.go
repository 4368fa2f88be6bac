package cloud

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/credential"
)

// A signer signs requests with AWS's Signature Version 4.
type signer struct {
	*credential.Cache
	v4              *v4.Signer
	service, region string
}

func newSigner(u *config.Upstream) *signer {
	service := "bedrock"
	if u.Dialect == config.BedrockMantle {
		service = "bedrock-mantle"
	}
	return &signer{credential.NewCache(credential.AWS(u.Region)), v4.NewSigner(), service, u.Region}
}

// Authorize returns the session token as its secret: AWS quotes it when a signature does not match.
func (s *signer) Authorize(ctx context.Context, r *backend.Request) (string, error) {
	c, err := s.Get(ctx)
	if err != nil {
		return "", err
	}
	signed, err := http.NewRequestWithContext(ctx, r.Method, r.URL(), nil)
	if err != nil {
		return "", &credential.Error{Summary: "the request's URL cannot be signed", Detail: err.Error()}
	}
	// Only what AWS requires is signed, since a gateway on the way may change the rest.
	for name, value := range r.Header.All() {
		if strings.EqualFold(name, "Content-Type") || strings.HasPrefix(strings.ToLower(name), "x-amz") {
			signed.Header.Add(name, value)
		}
	}
	key := aws.Credentials{AccessKeyID: c.AccessKey, SecretAccessKey: c.Secret, SessionToken: c.Token}
	sum := sha256.Sum256(r.Body.Body())
	if err := s.v4.SignHTTP(ctx, key, signed, hex.EncodeToString(sum[:]), s.service, s.region, time.Now()); err != nil {
		return "", err
	}
	for _, name := range [...]string{"Authorization", "X-Amz-Date", "X-Amz-Security-Token"} {
		if value := signed.Header.Get(name); value != "" {
			r.Header = r.Header.Add(name, value)
		}
	}
	return c.Token, nil
}
