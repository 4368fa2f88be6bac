package outline

import (
	"strings"

	"github.com/triglot-proxy/triglot/translate/internal/jsonbuf"
)

// Code has an escape every few bytes, and a branch for each would be
// mispredicted. So a string that has any is checked by a state machine with no
// branches. A state is a multiple of six, and each byte's row of transitions has
// the next state in the six bits at that offset: one shift takes a step.
const (
	inText = 6 * iota
	inEscape
	wantsFourDigits
	wantsDigitAfterD // which may make a surrogate
	wantsThreeDigits
	wantsTwoDigits
	wantsOneDigit
	halted // at the closing quote, a fault or a surrogate

	stateMask = 63
)

var transitions = func() (rows [256]uint64) {
	for c := range rows {
		for state := inText; state <= halted; state += 6 {
			rows[c] |= uint64(nextState(state, byte(c))) << state
		}
	}
	return rows
}()

func nextState(state int, c byte) int {
	isHex := '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'f'
	switch {
	case state == inText && c == '\\':
		return inEscape
	case state == inText && c != '"' && c >= ' ', state == inEscape && jsonbuf.Unescaped[c] != 0:
		return inText
	case state == inEscape && c == 'u':
		return wantsFourDigits
	case !isHex:
		return halted
	case state == wantsFourDigits && c|0x20 == 'd':
		return wantsDigitAfterD
	case state == wantsFourDigits:
		return wantsThreeDigits
	case state == wantsThreeDigits, state == wantsDigitAfterD && c < '8':
		return wantsTwoDigits
	case state == wantsTwoDigits:
		return wantsOneDigit
	case state == wantsOneDigit:
		return inText
	}
	return halted
}

// skipEscaped returns the offset of the quote that ends a string, or of a fault in it.
func (d *Doc) skipEscaped(i int) int {
	for {
		at, state := run(d.src, i)
		if state == inText || at == len(d.src) {
			return at
		}
		at = strings.LastIndexByte(d.src[:at], '\\')
		size := d.readSurrogate(at)
		if size == 0 {
			return at
		}
		i = at + size
	}
}

// run returns the offset of the byte that halts the machine, and the state before it.
func run(s string, i int) (at int, state uint64) {
	for rest := jsonbuf.Bytes(s)[i:]; len(rest) >= 8; rest, i = rest[8:], i+8 {
		next := step(step(step(step(state, rest[0]), rest[1]), rest[2]), rest[3])
		next = step(step(step(step(next, rest[4]), rest[5]), rest[6]), rest[7])
		if next&stateMask == halted {
			break
		}
		state = next
	}
	for ; i < len(s) && step(state, s[i])&stateMask != halted; i++ {
		state = step(state, s[i])
	}
	return i, state & stateMask
}

func step(state uint64, c byte) uint64 { return transitions[c] >> (state & stateMask) }
