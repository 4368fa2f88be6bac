package proxy

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/triglot-proxy/triglot/internal/testdb"
	"github.com/triglot-proxy/triglot/proxy/store"
)

func TestReplicasShareANearlyEmptyKey(t *testing.T) {
	// A request reserves 500 for its output and under 100 for its input, so four fit.
	const requests, balance, fit = 200, 2400, 4
	testdb.Each(t, func(t *testing.T, location string) {
		resume := make(chan struct{})
		up := newMock(t, pausing(resume))
		replicas := []*rig{metered(t, location, up, ""), metered(t, location, up, "")}
		p := replicas[0].fund(balance)

		var refused, served atomic.Int64
		var clients sync.WaitGroup
		for i := range requests {
			clients.Go(func() {
				response, err := replicas[i%2].begin(t.Context(), http.MethodPost, chatPath,
					strings.NewReader(question), p.auth...)
				if err != nil {
					t.Error(err)
					return
				}
				defer response.Body.Close()
				if body, _ := io.ReadAll(response.Body); strings.Contains(string(body), "Quota exceeded") {
					refused.Add(1)
				} else if response.StatusCode == http.StatusOK {
					served.Add(1)
				}
			})
		}
		eventually(t, "each request is refused or under way",
			func() bool { return int(refused.Load())+up.calls() == requests })
		if a := p.account(); up.calls() != fit || a.Reserved > a.Balance {
			t.Errorf("%d requests hold %v of %v", up.calls(), a.Reserved, a.Balance)
		}
		close(resume)
		clients.Wait()
		p.rows(fit, balance)
		if left := p.account().Balance; served.Load() != fit || left != balance*store.Unit-fit*answerCost {
			t.Errorf("%d requests left %v", served.Load(), left)
		}
	})
}

func TestConversationOutlivesReplicaRestartAndRotation(t *testing.T) {
	testdb.Each(t, func(t *testing.T, location string) {
		up := newMock(t, answering(200, chatAnswer))
		p := metered(t, location, up, "").issue(store.KeySpec{Name: "ann"})
		id := p.ask(responsesPath, `{"model":"m","input":"turn one"}`).want(200).field("id")
		next := func(input string) string {
			return fmt.Sprintf(`{"model":"m","previous_response_id":%q,"input":%q}`, id, input)
		}

		first, second := p.rig, metered(t, location, up, "")
		p.rig = second
		id = p.ask(responsesPath, next("turn two")).want(200).field("id")
		for _, r := range []*rig{first, second} {
			if err := r.Shutdown(t.Context()); err != nil {
				t.Fatal(err)
			}
		}

		p.rig = metered(t, location, up, "")
		secret, err := p.ledger.RotateOwn(p.key, "")
		if err != nil {
			t.Fatal(err)
		}
		p.post(responsesPath, next("turn three"), "X-Api-Key", secret).want(200)
		if sent := up.last().body; strings.Count(sent, "turn ") != 3 || strings.Count(sent, "hello") != 2 {
			t.Errorf("the upstream got %s", sent)
		}
		other := p.issue(store.KeySpec{Name: "ben"})
		other.ask(responsesPath, next("someone else's")).want(400, "previous_response_not_found")
		other.get("/v1/responses/"+id, other.auth...).want(404)
	})
}
