package demo

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/store"
	"github.com/triglot-proxy/triglot/translate"
)

const (
	sampleDays    = 28
	sampleBalance = 25 * store.Unit
)

// IssueSampleKey issues a key with a balance and four weeks of made-up requests
// to the models, and returns its secret. Their ids all begin with "sample-".
func IssueSampleKey(ledger *store.Ledger, models []*config.Model) (string, error) {
	secret, err := ledger.AddKey(store.KeySpec{Name: "sample", Balance: new(sampleBalance)})
	if err != nil {
		return "", err
	}
	key, err := ledger.Identify([]byte(secret))
	if err != nil {
		return "", err
	}
	return secret, ledger.Backfill(key, sampleRows(models, time.Now()))
}

func sampleRows(models []*config.Model, now time.Time) (rows []store.Row) {
	random := rand.New(rand.NewPCG(1, 1)) // every demo looks the same
	pause := func() time.Duration { return time.Duration(random.Int64N(int64(12 * time.Hour))) }
	for at := now.AddDate(0, 0, -sampleDays); at.Before(now); at = at.Add(pause()) {
		model := models[random.IntN(len(models))]
		usage := translate.Usage{Input: 1000 * (2 + random.IntN(60)), Output: 100 * (2 + random.IntN(40))}
		outcome := store.Completed
		switch random.IntN(16) {
		case 0:
			outcome, usage.Estimated = store.Cancelled, true
		case 1:
			outcome, usage = store.Failed, translate.Usage{}
		case 2, 3, 4, 5:
			usage.CacheRead, usage.Reasoning = usage.Input/2, usage.Output/4
		}
		rows = append(rows, store.Row{Time: at, Charge: store.Charge{
			RequestID: fmt.Sprintf("sample-%03d", len(rows)+1),
			Model:     model.ID, Outcome: outcome, Usage: usage, Cost: store.Cost(model.Price, usage),
		}})
	}
	return rows
}
