package store

import (
	"fmt"
	"math/bits"
	"strings"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/translate"
)

// Money counts billionths of the currency in which prices are given.
type Money int64

const (
	// Unit is one of the currency.
	Unit Money = 1e9
	// MaxBalance is the most that a key can hold or owe. It leaves room to add amounts without overflow.
	MaxBalance = 1e9 * Unit
	// unaffordable stands for any cost above MaxBalance.
	unaffordable = MaxBalance + 1

	millionth = Unit / 1e6
)

var errTooRich = fmt.Errorf("an amount can be at most %d", MaxBalance/Unit)

// ParseMoney reads an amount such as "10" or "0.25".
func ParseMoney(text string) (Money, error) {
	millionths, err := config.ParseAmount(text)
	if err != nil {
		return 0, err
	}
	if Money(millionths) > MaxBalance/millionth {
		return 0, errTooRich
	}
	return Money(millionths) * millionth, nil
}

// String is exact, with at least two decimals.
func (m Money) String() string {
	if m < 0 {
		return "-" + (-m).String()
	}
	decimals := fmt.Sprintf("%09d", m%Unit)
	return fmt.Sprintf("%d.%s%s", m/Unit, decimals[:2], strings.TrimRight(decimals[2:], "0"))
}

// Float is the amount in units of the currency, for a log or a metric.
func (m Money) Float() float64 { return float64(m) / float64(Unit) }

// MarshalText makes an amount a string in JSON, which no reader rounds.
func (m Money) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// Cost prices the usage, rounding up. No counts that an upstream reports make it negative or wrap.
func Cost(price *config.Price, u translate.Usage) Money {
	if price == nil {
		return 0
	}
	read, written := max(u.CacheRead, 0), max(u.CacheWrite, 0)
	fresh := max(max(max(u.Input, 0)-read, 0)-written, 0)
	forHour := min(max(u.CacheWrite1h, 0), written)
	// A price in millionths for a million tokens is in trillionths for one, a thousand to the Money.
	const perMoney = 1000
	var high, low uint64 = 0, perMoney - 1
	for _, part := range [...][2]int64{
		{int64(fresh), price.Input}, {int64(read), price.CachedInput},
		{int64(written - forHour), price.CacheWrite}, {int64(forHour), price.CacheWrite1h},
		{int64(max(u.Output, 0)), price.Output},
	} {
		h, l := bits.Mul64(uint64(part[0]), uint64(part[1]))
		var carry uint64
		low, carry = bits.Add64(low, l, 0)
		high += h + carry
	}
	if high >= perMoney {
		return unaffordable
	}
	cost, _ := bits.Div64(high, low, perMoney)
	return Money(min(cost, uint64(unaffordable)))
}
