package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/store"
)

// keyLimits are the flags that `keys add` and `keys set` share.
type keyLimits struct {
	edits  []func(*store.KeySpec) // one for each flag that was given
	models []string               // as typed; nil unless the flag was given
}

func (l *keyLimits) addFlags(flags *pflag.FlagSet) {
	flags.Func("balance", "the `amount` that it can spend, in the currency of the prices, or none",
		limitFlag(l, store.ParseMoney, func(spec *store.KeySpec, amount *store.Money) { spec.Balance = amount }))
	flags.Func("monthly", "the `amount` that it can spend in each UTC month, or none",
		limitFlag(l, store.ParseMoney, func(spec *store.KeySpec, amount *store.Money) { spec.Monthly = amount }))
	flags.Func("rate", "the `number` of requests that it can send a minute, or none",
		limitFlag(l, parseRate, func(spec *store.KeySpec, rate *int) { spec.Rate = *cmp.Or(rate, new(int)) }))
	flags.Func("expires",
		"`when` it stops working: after a UTC date such as 2030-06-30, in a time such as 90d, or never",
		limitFlag(l, parseExpiry, func(spec *store.KeySpec, at *time.Time) {
			spec.Expires = *cmp.Or(at, new(time.Time))
		}))
	flags.StringSliceVar(&l.models, "models", nil, "the `models` that it can use, separated by commas, or all")
}

// limitFlag returns a flag's handler. Set is given nil for a word that lifts the limit.
func limitFlag[T any](l *keyLimits, parse func(string) (T, error), set func(*store.KeySpec, *T)) func(string) error {
	return func(text string) error {
		text = strings.TrimSpace(text)
		var limit *T
		if !slices.Contains([]string{"none", "never", "unlimited"}, strings.ToLower(text)) {
			value, err := parse(text)
			if err != nil {
				return err
			}
			limit = &value
		}
		l.edits = append(l.edits, func(spec *store.KeySpec) { set(spec, limit) })
		return nil
	}
}

func (l *keyLimits) apply(spec *store.KeySpec) {
	for _, edit := range l.edits {
		edit(spec)
	}
}

// resolveModels turns aliases into published ids, since a request is checked by the id of its model.
func (l *keyLimits) resolveModels(s *settings) error {
	if l.models == nil {
		return nil
	}
	if len(l.models) == 0 {
		return errors.New("--models is empty; `--models all` allows every model")
	}
	cfg, err := s.load()
	if errors.Is(err, config.ErrNoUpstream) { // only the store is named
		cfg, err = new(config.Config), nil
		if len(l.models) > 1 || !meansAllModels(cfg, strings.TrimSpace(l.models[0])) {
			return errors.New("--models is checked against the proxy's models, so give its config file with --config")
		}
	}
	if err != nil {
		return err
	}
	var ids []string
	for _, name := range l.models {
		name = strings.TrimSpace(name)
		if len(l.models) == 1 && meansAllModels(cfg, name) {
			break
		}
		model := cfg.Model(name)
		if model == nil || name == "" {
			return fmt.Errorf("--models: the config has no model %q", name)
		}
		if id := cmp.Or(model.ID, name); !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	l.edits = append(l.edits, func(spec *store.KeySpec) { spec.Models = ids })
	return nil
}

func meansAllModels(cfg *config.Config, name string) bool {
	isAll := func(text string) bool { return strings.EqualFold(text, "all") }
	namedAll := func(m *config.Model) bool { return isAll(m.ID) || slices.ContainsFunc(m.Aliases, isAll) }
	return isAll(name) && !slices.ContainsFunc(cfg.Models, namedAll)
}

func parseRate(text string) (int, error) {
	rate, err := strconv.Atoi(strings.TrimSuffix(text, "/min"))
	if err != nil {
		return 0, fmt.Errorf("%q is not a whole number", text)
	}
	return rate, nil
}

func parseExpiry(text string) (time.Time, error) {
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return date.AddDate(0, 0, 1).Add(-time.Second), nil
	}
	if at, err := time.Parse(time.RFC3339, strings.ToUpper(text)); err == nil {
		return at, nil
	}
	if length, err := config.ParseDuration(text); err == nil {
		return time.Now().Add(length), nil
	}
	return time.Time{}, fmt.Errorf("%q is not a date such as 2030-06-30, a time such as 2030-06-30T12:00:00Z, "+
		"or a length of time such as 30d or 12h", text)
}
