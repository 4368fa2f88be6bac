package cli

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/triglot-proxy/triglot/internal/testdb"
)

// sawEnd reports whether a chat request was answered up to its last bytes.
func sawEnd(base, key, id string, stream bool) bool {
	body := fmt.Sprintf(`{"model":"smart","stream":%t,"messages":[{"role":"user","content":"hello"}]}`, stream)
	request, err := http.NewRequest(http.MethodPost, base+"/v1/chat/completions", strings.NewReader(body))
	if err != nil {
		return false
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "X-Api-Key": {key}, "X-Request-Id": {id}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	return response.StatusCode == http.StatusOK && (strings.Contains(string(reply), "[DONE]") || !stream && err == nil)
}

func TestRepliesSeenBeforeAKillAreInTheLedgerOnce(t *testing.T) {
	const clients, enough = 32, 300
	testdb.Each(t, func(t *testing.T, location string) {
		file := keysConfig(t, location)
		key := keys(t, file, "add", "ann", "--balance", "100")
		raw := testdb.Connect(t, location)
		p := spawn(t, "--config", file)
		base := "http://" + p.address()
		go func() {
			for range p.lines { //nolint:revive // the log must not fill its pipe
			}
		}()

		// Each client repeats one request id, as clients may.
		var seen [clients]int64
		var load sync.WaitGroup
		for i := range clients {
			load.Go(func() {
				for sawEnd(base, key, fmt.Sprint("client-", i), i%2 == 0) {
					seen[i]++
				}
			})
		}
		for deadline := time.Now().Add(patience); testdb.Int(t, raw, "SELECT count(*) FROM ledger") < enough; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("the load did not get going")
			}
		}
		p.signal(os.Kill)
		load.Wait()

		// The one request that a client had open may have been charged just before its last bytes.
		for i, n := range seen {
			if rows := testdb.Int(t, raw, "SELECT count(*) FROM ledger WHERE request_id = $1", fmt.Sprint("client-", i)); rows != n && rows != n+1 {
				t.Errorf("client %d saw %d replies end, and has %d rows", i, n, rows)
			}
		}
		contains(t, ask(http.DefaultClient, "http://"+spawn(t, "--config", file).address(), key, "smart"), "200 OK")
		const gap = "SELECT (SELECT sum(amount) FROM topups) - (SELECT sum(cost) FROM ledger) - balance FROM api_keys"
		if n := testdb.Int(t, raw, gap); n != 0 {
			t.Errorf("top-ups less the ledger differ from the balance by %d", n)
		}
	})
}
