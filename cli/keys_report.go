package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/triglot-proxy/triglot/proxy/store"
)

// A keyRecord is one element of `keys list --json`. A limit that the key does not have is null.
type keyRecord struct {
	ID         int64        `json:"id"`
	Name       string       `json:"name"`
	Status     string       `json:"status"`
	Balance    *store.Money `json:"balance"`
	Reserved   store.Money  `json:"reserved"`
	Monthly    *store.Money `json:"monthly"`
	MonthSpent store.Money  `json:"spent_this_month"`
	Spent      store.Money  `json:"spent"`
	Requests   int64        `json:"requests"`
	Rate       *int         `json:"rate"`
	Models     []string     `json:"models"`
	Created    time.Time    `json:"created"`
	Expires    *time.Time   `json:"expires"`
}

func newKeyRecord(a store.Account) keyRecord {
	r := keyRecord{
		ID: a.ID, Name: a.Name, Status: "active", Reserved: a.Reserved, Monthly: a.Monthly, MonthSpent: a.MonthSpent,
		Spent: a.Spent, Requests: a.Requests, Models: a.Models, Created: a.Created.Truncate(time.Second),
	}
	switch {
	case a.Revoked:
		r.Status = "revoked"
	case a.Expired():
		r.Status = "expired"
	}
	if a.Limited {
		r.Balance = &a.Balance
	}
	if a.Rate > 0 {
		r.Rate = &a.Rate
	}
	if !a.Expires.IsZero() {
		r.Expires = new(a.Expires.Truncate(time.Second))
	}
	return r
}

// A usageRecord is one element of `keys usage --json`.
type usageRecord struct {
	Day       string      `json:"day"`
	KeyID     int64       `json:"key_id"`
	Key       string      `json:"key"`
	Model     string      `json:"model"`
	Requests  int64       `json:"requests"`
	Input     int64       `json:"input_tokens"`
	CacheRead int64       `json:"cache_read_tokens"`
	Output    int64       `json:"output_tokens"`
	Cost      store.Money `json:"cost"`
}

func newUsageRecord(m store.ModelSpending) usageRecord {
	return usageRecord{
		m.Day.Format(time.DateOnly), m.KeyID, m.KeyName, m.Model, m.Requests, m.Input, m.CacheRead, m.Output, m.Cost,
	}
}

func printJSON[Item, Record any](out io.Writer, items []Item, newRecord func(Item) Record) error {
	records := make([]Record, len(items))
	for i, item := range items {
		records[i] = newRecord(item)
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(records)
}

func printAccounts(out io.Writer, accounts []store.Account) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table,
		"NAME\tSTATUS\tBALANCE\tRESERVED\tREQUESTS\tRATE\tMODELS\tCREATED\tEXPIRES\tMONTHLY\tSPENT_MONTH\tSPENT")
	for _, a := range accounts {
		r := newKeyRecord(a)
		expires := "never"
		if r.Expires != nil {
			expires = r.Expires.Format(time.RFC3339)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%v\t%d\t%s\t%s\t%s\t%s\t%s\t%v\t%v\n",
			r.Name, r.Status, limitCell(r.Balance, "%v", "unlimited"), r.Reserved, r.Requests,
			limitCell(r.Rate, "%d/min", "-"), cmp.Or(strings.Join(r.Models, ","), "all"),
			r.Created.Format(time.DateOnly), expires, limitCell(r.Monthly, "%v", "-"), r.MonthSpent, r.Spent)
	}
	return table.Flush()
}

func limitCell[T any](limit *T, format, none string) string {
	if limit == nil {
		return none
	}
	return fmt.Sprintf(format, *limit)
}

func printUsage(out io.Writer, usage []store.ModelSpending) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "DAY\tKEY\tMODEL\tREQUESTS\tINPUT\tCACHED\tOUTPUT\tCOST")
	line := func(day, key, model string, t store.Totals) {
		fmt.Fprintf(table, "%s\t%s\t%s\t%d\t%d\t%d\t%d\t%v\n",
			day, key, model, t.Requests, t.Input, t.CacheRead, t.Output, t.Cost)
	}
	var total store.Totals
	for _, m := range usage {
		line(m.Day.Format(time.DateOnly), m.KeyName, modelCell(m.Model), m.Totals)
		total = total.Plus(m.Totals)
	}
	line("total", "", "", total)
	return table.Flush()
}

// modelCell quotes a name that a terminal would act on. Where names pass through, clients choose them.
func modelCell(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return cmp.Or(name, "-")
}
