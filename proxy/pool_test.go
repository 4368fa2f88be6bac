package proxy

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/store"
)

// A member is a mock that says its name, and fails while status is set.
type member struct {
	*mock
	status atomic.Int32
}

func newMembers(t *testing.T, count int, serve func(name string) http.HandlerFunc) []*member {
	members := make([]*member, count)
	for i := range members {
		m, handler := new(member), serve(fmt.Sprint("member", i))
		m.mock = newMock(t, func(w http.ResponseWriter, r *http.Request) {
			if status := int(m.status.Load()); status != 0 {
				answering(status, `{"error":{"message":"not now"}}`)(w, r)
				return
			}
			handler(w, r)
		})
		members[i] = m
	}
	return members
}

func sayingName(name string) http.HandlerFunc {
	return answering(http.StatusOK, strings.Replace(chatAnswer, "hello", name, 1))
}

func startPool(t *testing.T, settings string, members ...*member) *rig {
	var urls []string
	for _, m := range members {
		urls = append(urls, fmt.Sprintf("%q", m.URL))
	}
	return start(t, parse(t, "upstreams: {gpus: {url: [%s], %s}}", strings.Join(urls, ", "), settings))
}

// servedBy returns the number of the member that an answer names.
func servedBy(a answer) int {
	a.t.Helper()
	_, rest, _ := strings.Cut(a.want(http.StatusOK, "member").body, "member")
	return int(rest[0] - '0')
}

func opening(topic int) string {
	return fmt.Sprintf(`{"model":"m","messages":[{"role":"system","content":"Be brief."},`+
		`{"role":"user","content":"café %d"}]}`, topic)
}

func TestConversationsSpreadAndStayOnEveryReplica(t *testing.T) {
	m := newMembers(t, 3, sayingName)
	one, other, smaller := startPool(t, "", m...), startPool(t, "", m[2], m[0], m[1]), startPool(t, "", m[1], m[0])
	var shares [3]int
	for topic := range 150 {
		home := servedBy(one.post(chatPath, opening(topic)))
		shares[home]++
		later := fmt.Sprintf(`{"model":"m","max_tokens":9,"system":"Be brief.","messages":[{"role":"user","content":`+
			`[{"type":"text","text":"caf\u00e9 %d","cache_control":{"type":"ephemeral"}}]},`+
			`{"role":"assistant","content":"Yes?"},{"role":"user","content":"More."}]}`, topic)
		if got := servedBy(other.post(messagesPath, later)); got != home {
			t.Fatalf("a later turn went to %d, and the first to %d", got, home)
		}
		if got := servedBy(smaller.post(chatPath, opening(topic))); home != 2 && got != home {
			t.Fatalf("removing another member moved a conversation from %d to %d", home, got)
		}
	}
	if min(shares[0], shares[1], shares[2]) < 20 {
		t.Errorf("the shares are %v", shares)
	}
}

func TestABatchSpreadsByItsSystemPromptsButAnAgentStays(t *testing.T) {
	r := startPool(t, "", newMembers(t, 3, sayingName)...)
	for tools, members := range map[string]int{`[]`: 3, `[{"type":"function","function":{"name":"f"}}]`: 1} {
		served := map[int]bool{}
		for n := range 60 {
			served[servedBy(r.post(chatPath, fmt.Sprintf(`{"model":"m","tools":%s,"messages":`+
				`[{"role":"system","content":"Page %d"},{"role":"user","content":"Go"}]}`, tools, n)))] = true
		}
		if len(served) != members {
			t.Errorf("with the tools %s, %v served", tools, served)
		}
	}
}

func TestAChainOrACacheKeyStaysOnItsMember(t *testing.T) {
	r := startPool(t, "", newMembers(t, 4, sayingName)...)
	const keyed = `{"model":"m","prompt_cache_key":"k","input":"%d"}`
	last := r.post(responsesPath, `{"model":"m","input":"a"}`)
	keyHome := servedBy(r.post(responsesPath, fmt.Sprintf(keyed, 0)))
	for turn := range 10 {
		next := r.post(responsesPath,
			fmt.Sprintf(`{"model":"m","previous_response_id":%q,"input":"%d"}`, last.field("id"), turn))
		if servedBy(next) != servedBy(last) || servedBy(r.post(responsesPath, fmt.Sprintf(keyed, turn))) != keyHome {
			t.Fatalf("turn %d moved", turn)
		}
		last = next
	}
}

func TestAMemberThatFailsIsPassedOver(t *testing.T) {
	for status, calls := range map[int32]int{503: 1, 429: 1, 401: 1, 404: 3} {
		m := newMembers(t, 2, sayingName)
		r := startPool(t, "api_key: k", m...)
		home := servedBy(r.post(chatPath, question))
		m[home].status.Store(status)
		for range 3 {
			if servedBy(r.post(chatPath, question)) == home {
				t.Fatal("the failing member answered")
			}
		}
		if got := m[home].calls() - 1; got != calls {
			t.Errorf("after a %d the member was tried %d times", status, got)
		}
		if got, want := r.line(2)["upstream"], "gpus/"+m[1-home].Listener.Addr().String(); got != want {
			t.Errorf("the log names %v, want %s", got, want)
		}
	}
}

func TestAMemberThatRefusesWhatAPeerAnswersIsPassedOverAndShownDown(t *testing.T) {
	for _, status := range []int{400, 401, 403, 404, 422} {
		for _, path := range []string{chatPath, "/v1/embeddings"} {
			m := newMembers(t, 3, sayingName)
			m[0].status.Store(int32(status))
			r := start(t, parse(t, "upstreams: {gpus: {url: [%q, %q, %q], api_key: k}}\nmodels: {m: {}}",
				m[0].URL, m[1].URL, m[2].URL))
			send := func(from, to int) (refused int) {
				before := m[0].calls()
				for topic := from; topic < to; topic++ {
					r.post(path, opening(topic)).want(http.StatusOK)
					r.line(topic + 1)
				}
				return m[0].calls() - before
			}
			if first, later := send(0, 60), send(60, 80); first == 0 || later != 0 {
				t.Errorf("%d on %s: the member had %d calls, and then %d", status, path, first, later)
			}
			down := regexp.MustCompile(`(?m)^triglot_target_up.* 0$`).FindAllString(r.get("/metrics").body, -1)
			if len(down) != 1 || !strings.Contains(down[0], m[0].Listener.Addr().String()) {
				t.Errorf("%d on %s: down are %q", status, path, down)
			}
		}
	}
}

func TestABadRequestCostsTwoMembersOneCallEachAndBlamesNone(t *testing.T) {
	var requests atomic.Int32
	m := newMembers(t, 5, func(string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			said := fmt.Sprintf(`{"error":{"message":"This workspace was archived. (id %d)"}}`, requests.Add(1))
			answering(http.StatusBadRequest, said, "X-Request-Id", r.Host)(w, r)
		}
	})
	r := startPool(t, "", m...)
	a := r.post(chatPath, strings.Replace(question, "{", `{"seed":1,"wibble":2,`, 1)).want(400, "archived")
	var calls []int
	for _, one := range m {
		calls = append(calls, one.calls())
	}
	slices.Sort(calls)
	if !slices.Equal(calls[:4], []int{0, 0, 1, 1}) || calls[4] < 2 {
		t.Errorf("the members had %v calls", calls)
	}
	if logged, quoted := r.line(1)["upstream"], a.Header.Get("X-Upstream-Request-Id"); logged != "gpus/"+quoted {
		t.Errorf("the log names %s for a refusal from %s", logged, quoted)
	}
	if regexp.MustCompile(`(?m)^triglot_target_up.* 0$`).MatchString(r.get("/metrics").body) {
		t.Error("a member is shown as down")
	}
}

func TestAMemberStaysInUseThoughItLimitsAClientsKeyOrLacksEmbeddings(t *testing.T) {
	for path, status := range map[string]int32{chatPath: 429, "/v1/embeddings": 501} {
		m := newMembers(t, 2, sayingName)
		r := start(t, parse(t, "upstreams: {gpus: {url: [%q, %q]}}\nmodels: {m: {}}", m[0].URL, m[1].URL))
		m[0].status.Store(status)
		for topic := range 40 {
			r.post(path, opening(topic), "Authorization", fmt.Sprint("Bearer sk-client-", topic%2)).want(http.StatusOK)
			r.line(topic + 1)
		}
		m[0].status.Store(0)
		var shares [2]int
		for topic := range 40 {
			shares[servedBy(r.post(chatPath, opening(topic), "Authorization", "Bearer sk-bystander"))]++
		}
		if shares[0] == 0 {
			t.Errorf("after %d on %s, another client's shares are %v", status, path, shares)
		}
	}
}

func TestABusyMemberIsPassedOverUntilItIsFree(t *testing.T) {
	resume := make(chan struct{})
	m := newMembers(t, 2, func(name string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if body, _ := io.ReadAll(r.Body); gjson.GetBytes(body, "stream").Bool() {
				pausing(resume)(w, r)
			} else {
				sayingName(name)(w, r)
			}
		}
	})
	r := startPool(t, "", m...)
	home := servedBy(r.post(chatPath, question))
	var streams []*http.Response
	for range 8 {
		streams = append(streams, r.stream()) //nolint:bodyclose // readAnswer does
	}
	if m[1-home].calls() != 0 || servedBy(r.post(chatPath, question)) == home {
		t.Errorf("the busy member has had %d calls, and the other %d", m[home].calls(), m[1-home].calls())
	}
	close(resume)
	for _, stream := range streams {
		readAnswer(t, stream)
	}
	eventually(t, "the streams have ended", func() bool { return r.open.Load() == 0 })
	if servedBy(r.post(chatPath, question)) != home {
		t.Error("the conversation has not come back")
	}
}

func TestAPoolOfKeysUsesEachAndShowsNone(t *testing.T) {
	m := newMock(t, func(w http.ResponseWriter, r *http.Request) {
		if key := r.Header.Get("Authorization"); key == "Bearer SECRET-b" {
			answering(http.StatusUnauthorized, `{"error":{"message":"bad key `+key+`"}}`)(w, r)
			return
		}
		answering(http.StatusOK, chatAnswer)(w, r)
	})
	r := start(t, parse(t, "upstreams: {up: {url: %q, api_keys: [SECRET-a, SECRET-b, SECRET-c]}}", m.URL))
	served := map[any]bool{}
	for topic := range 60 {
		r.post(chatPath, opening(topic)).want(http.StatusOK)
		served[r.line(topic + 1)["upstream"]] = true
	}
	if len(served) != 2 || !served["up/1"] || !served["up/3"] || m.calls() != 61 {
		t.Errorf("%v served, in %d calls", served, m.calls())
	}
	shown := r.get("/metrics").want(http.StatusOK, `upstream="up/2"`).body
	for _, entry := range r.logs.All() {
		shown += fmt.Sprint(entry.Message, entry.ContextMap())
	}
	if strings.Contains(shown, "SECRET") {
		t.Errorf("a key is in %s", shown)
	}
}

func TestEmbeddingsAndModelListsOutliveAMember(t *testing.T) {
	m := newMembers(t, 3, func(name string) http.HandlerFunc {
		return answering(http.StatusOK, `{"object":"list","data":[{"id":"`+name+`"}]}`)
	})
	m[0].status.Store(http.StatusServiceUnavailable)
	r := startPool(t, "", m...)
	var shares [3]int
	for range 40 {
		shares[servedBy(r.post("/v1/embeddings", `{"model":"e","input":"x"}`))]++
	}
	if shares[1] == 0 || shares[2] == 0 || m[0].calls() > 1 {
		t.Errorf("the shares are %v, with %d calls to the failing member", shares, m[0].calls())
	}
	r.get("/v1/models").want(http.StatusOK, "member1")
}

// holding is a responses server that knows only its own ids and its own encrypted reasoning.
func holding(name string) http.HandlerFunc {
	var count atomic.Int32
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		foreign := func(path string) bool {
			v := gjson.GetBytes(body, path)
			return v.Exists() && !strings.Contains(v.Str, name)
		}
		switch {
		case r.Method == http.MethodGet && !strings.Contains(r.URL.Path, name), foreign("conversation"):
			answering(http.StatusNotFound, `{"error":{"message":"Not found."}}`)(w, r)
		case foreign("previous_response_id"):
			answering(http.StatusBadRequest, `{"error":{"message":"Previous response not found.",`+
				`"param":"previous_response_id","code":"previous_response_not_found"}}`)(w, r)
		case foreign(`input.#(type=="reasoning").encrypted_content`):
			answering(http.StatusBadRequest, `{"error":{"message":"The encrypted content could not be verified.",`+
				`"code":"invalid_encrypted_content"}}`)(w, r)
		default:
			answering(http.StatusOK, fmt.Sprintf(`{"id":"resp_%s_%d","object":"response","status":"completed",`+
				`"output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":%[1]q}]}],`+
				`"usage":{"input_tokens":1,"output_tokens":1}}`, name, count.Add(1)))(w, r)
		}
	}
}

const storing = "format: responses, dialect: openai"

func callsOf(members []*member) (calls int) {
	for _, m := range members {
		calls += m.calls()
	}
	return calls
}

func TestAnIDGoesBackToTheMemberThatHoldsIt(t *testing.T) {
	m := newMembers(t, 3, holding)
	r := startPool(t, storing, m...)
	const continued = `{"model":"m","previous_response_id":%q,"input":"on %d"}`
	for topic := range 10 {
		first := r.post(responsesPath, fmt.Sprintf(`{"model":"m","input":"%d"}`, topic))
		r.post(responsesPath, fmt.Sprintf(continued, first.field("id"), topic)).want(http.StatusOK)
		r.get(responsesPath + "/" + first.field("id")).want(http.StatusOK)
	}
	if got := callsOf(m); got != 30 {
		t.Errorf("30 requests took %d calls", got)
	}

	for i := range m { // ids from before the upstream was a pool, with a holder and without
		named, unknown := fmt.Sprintf("resp_member%d_old", i), fmt.Sprintf("resp_member%d_older", i)
		if err := r.state.Claim(store.Scope{}, store.Holder{Upstream: "gpus"}, named); err != nil {
			t.Fatal(err)
		}
		for _, id := range []string{named, unknown} {
			r.post(responsesPath, fmt.Sprintf(continued, id, 0)).want(http.StatusOK)
			r.get(responsesPath + "/" + id).want(http.StatusOK)
		}
		const inConversation = `{"model":"m","conversation":"conv_member%d","input":"%d"}`
		r.post(responsesPath, fmt.Sprintf(inConversation, i, 0)).want(http.StatusOK)
		before := callsOf(m)
		r.post(responsesPath, fmt.Sprintf(inConversation, i, 1)).want(http.StatusOK)
		if got := callsOf(m) - before; got != 1 {
			t.Errorf("a conversation's second turn took %d calls", got)
		}
	}
	r.post(responsesPath, fmt.Sprintf(continued, "resp_none", 0)).
		want(http.StatusBadRequest, "previous_response_not_found")
}

func TestEncryptedReasoningFollowsItsMember(t *testing.T) {
	m := newMembers(t, 2, holding)
	shared := parse(t, "store: %q\nallow_keyless: true\nupstreams: {gpus: {url: [%q, %q], %s}}",
		filepath.Join(t.TempDir(), "state.db"), m[0].URL, m[1].URL, storing)
	r, replica := start(t, shared), start(t, shared)
	const first = `{"model":"m","store":false,"input":"hi"}`
	home := servedBy(r.post(responsesPath, first))
	m[home].status.Store(http.StatusNotFound) // which moves one turn, and starts no cooldown
	moved := servedBy(r.post(responsesPath, first))
	m[home].status.Store(0)

	second := fmt.Sprintf(`{"model":"m","store":false,"input":[{"role":"user","content":"hi"},`+
		`{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"of-member%d"},`+
		`{"role":"assistant","content":"ok"},{"role":"user","content":"more"}]}`, moved)
	if servedBy(replica.post(responsesPath, second)) != moved || !strings.Contains(m[moved].last().body, "of-member") {
		t.Error("the reasoning did not go back to the member that encrypted it")
	}
	m[moved].status.Store(http.StatusServiceUnavailable)
	if servedBy(r.post(responsesPath, second)) != home {
		t.Error("the conversation did not outlive its member")
	}
	m[moved].status.Store(0)
	if servedBy(replica.post(responsesPath, second)) != home {
		t.Error("the conversation has left the member that last answered it")
	}
}
