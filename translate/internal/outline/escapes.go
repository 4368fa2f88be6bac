package outline

import (
	"encoding/binary"
	"slices"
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
		rows[c] = rowOf(func(state int) int { return nextState(state, byte(c)) })
	}
	return rows
}()

func rowOf(next func(state int) int) (row uint64) {
	for state := inText; state <= halted; state += 6 {
		row |= uint64(next(state)) << state
	}
	return row
}

// The machine also takes two bytes in one step. Bytes with the same row are of one class, and there are
// so few classes that a pair of them fits in a byte.
var (
	classOfPair     [1 << 16]uint8
	pairTransitions [1 << 8]uint64 // by classOfPair
)

func init() {
	classes := slices.Compact(slices.Sorted(slices.Values(transitions[:])))
	for i, first := range classes {
		for j, second := range classes {
			pairTransitions[i|j<<4] = rowOf(func(state int) int {
				return int(second >> (first >> state & stateMask) & stateMask)
			})
		}
	}
	var classOf [256]uint8
	for c, row := range transitions {
		classOf[c] = uint8(slices.Index(classes, row))
	}
	for pair := range classOfPair {
		classOfPair[pair] = classOf[pair&0xff] | classOf[pair>>8]<<4
	}
}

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

// skipString returns the offset of the quote that ends n, or of a fault in it. No escape comes before i.
func (d *Doc) skipString(n *node, i int) int {
	if i < len(d.src) && d.src[i] != '\\' {
		i = jsonbuf.NextSpecial(d.src, jsonbuf.SkipPlainBlocks(jsonbuf.Bytes(d.src), i))
	}
	n.escaped = i < len(d.src) && d.src[i] == '\\'
	if !n.escaped {
		return i
	}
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
	b := jsonbuf.Bytes(s)
	for ; i+16 <= len(b); i += 16 {
		block := b[i : i+16 : i+16]
		next := stepTwo(stepTwo(stepTwo(stepTwo(state, block), block[2:]), block[4:]), block[6:])
		next = stepTwo(stepTwo(stepTwo(stepTwo(next, block[8:]), block[10:]), block[12:]), block[14:])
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

func stepTwo(state uint64, pair []byte) uint64 {
	return pairTransitions[classOfPair[binary.LittleEndian.Uint16(pair)]] >> (state & stateMask)
}
