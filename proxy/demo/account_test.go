package demo

import (
	"strings"
	"testing"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/store"
)

func TestSampleKeyHasAPastThatAddsUp(t *testing.T) {
	db, err := store.Open(store.InMemory, store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	ledger := db.Ledger()
	secret, err := IssueSampleKey(ledger, []*config.Model{{ID: "m", Price: &config.Price{Input: 3e6, Output: 15e6}}})
	if err != nil {
		t.Fatal(err)
	}
	key, err := ledger.Identify([]byte(secret))
	if err != nil {
		t.Fatal(err)
	}
	rows, err := ledger.Rows(key, store.RowQuery{Limit: 1000})
	if err != nil || len(rows) < 2*sampleDays {
		t.Fatalf("%d rows, %v", len(rows), err)
	}
	left := sampleBalance
	for _, row := range rows {
		left -= row.Cost
		if !strings.HasPrefix(row.RequestID, "sample-") {
			t.Errorf("%q does not say that it is a sample", row.RequestID)
		}
	}
	if account, err := ledger.Account(key); err != nil || account.Balance != left || left <= 0 || left == sampleBalance {
		t.Errorf("the balance is %v, and the rows leave %v (%v)", account.Balance, left, err)
	}
}
