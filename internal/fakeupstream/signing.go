package fakeupstream

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"strings"

	"github.com/triglot-proxy/triglot/internal/wirecheck"
)

// A signer binds reasoning to a server and to the tools and history before it,
// as the vendors do. So a replay fails if anything earlier was rewritten.
type signer struct {
	format string
	prefix hash.Hash
}

func (r *Request) signer() signer {
	s := signer{r.Format, sha256.New()}
	_, _ = fmt.Fprintf(s.prefix, "%s %q", r.server.URL, r.Tools) // a hash never fails to write
	return s
}

// read takes in one part. Only what others said counts: a reply's own blocks are
// signed before they are history, and some formats do not keep their order.
func (s signer) read(p wirecheck.Part) {
	if p.Role != "assistant" {
		_, _ = fmt.Fprintf(s.prefix, "%q", p)
	}
}

// signature covers the text in messages, and the item's id in responses.
func (s signer) signature(id, text string) string {
	if s.format == wirecheck.Responses {
		text = ""
	} else {
		id = ""
	}
	sum := sha256.Sum256(fmt.Appendf(s.prefix.Sum(nil), "%q %q", id, text))
	return base64.StdEncoding.EncodeToString(sum[:]) + id
}

func (r *Request) sign(b Block) string {
	s := r.signer()
	for _, p := range r.Parts {
		s.read(p)
	}
	return s.signature(b.ID, b.Text)
}

// verify checks every signature in the history.
func (r *Request) verify() error {
	s := r.signer()
	for _, p := range r.Parts {
		s.read(p)
		if p.Kind != wirecheck.ReasoningPart || r.Format == wirecheck.Chat {
			continue
		}
		id := p.ID
		if id == "" { // an item may be replayed without its id, but not under another
			_, id, _ = strings.Cut(p.Signature, "=")
		}
		if p.Signature == s.signature(id, p.Text) {
			continue
		}
		if r.Format == wirecheck.Messages {
			return errors.New("messages: Invalid `signature` in `thinking` block")
		}
		return fmt.Errorf("invalid_encrypted_content: the encrypted content for item %q could not be verified", p.ID)
	}
	return nil
}
