package model

import (
	"encoding/base64"
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// Plain reports whether an id or a name has only letters, digits, '_' and '-'.
func Plain(text jsonbuf.Escaped) bool {
	for i := range len(text) {
		if !PlainByte(text[i]) {
			return false
		}
	}
	return true
}

// PlainByte reports whether c is a letter, a digit, '_' or '-'.
func PlainByte(c byte) bool { return plainBytes[c] }

var plainBytes = func() (plain [256]bool) {
	for c := range plain {
		plain[c] = 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || c == '_' || c == '-'
	}
	return plain
}()

// TakesCallID reports whether the format allows an id.
func (r *CallIDRules) TakesCallID(id jsonbuf.Escaped) bool {
	return id != "" && len(id) <= r.MaxCallID && (!r.PlainCallIDs || Plain(id))
}

// An upstream's call id is disguised when the client could not use it: it has
// characters that the client's format forbids, or the conversation has had it
// before. The disguise is "tg", a nonce, "_" and the id in base64url. Clients
// store it, so it may not change.
const (
	disguiseMark = "tg"
	// NonceSize is the length of the nonce that tells repeated ids apart.
	NonceSize = 8
	// NoNonce marks the disguise of an id that was not a repeat.
	NoNonce = "00000000"
)

// AppendDisguisedID appends the disguise of an id.
func AppendDisguisedID(dst jsonbuf.Buf, id, nonce jsonbuf.Escaped) jsonbuf.Buf {
	return base64.RawURLEncoding.AppendEncode(dst.Add(disguiseMark, nonce, "_"), []byte(jsonbuf.Decoded(id)))
}

// RevealID returns the id under a disguise, and whether it was a repeat.
func RevealID(id jsonbuf.Escaped) (original jsonbuf.Escaped, repeat, disguised bool) {
	const prefixSize = len(disguiseMark) + NonceSize + 1
	if len(id) <= prefixSize || !id.HasPrefix(disguiseMark) || id[prefixSize-1] != '_' {
		return "", false, false
	}
	plain, err := base64.RawURLEncoding.DecodeString(string(id[prefixSize:]))
	if err != nil {
		return "", false, false
	}
	return jsonbuf.Encoded(strings.ToValidUTF8(string(plain), "?")), id[len(disguiseMark):prefixSize-1] != NoNonce, true
}
