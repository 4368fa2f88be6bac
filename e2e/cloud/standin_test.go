package cloud

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/smithy-go/eventstream"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
)

// A call is a request as a cloud received it.
type call struct {
	target string // the path and the query, still escaped
	header http.Header
	body   string
	scope  string // REGION/SERVICE of a valid AWS signature
}

// A standIn is a cloud's front door. It refuses a bad signature or envelope, and hands the rest to a fake model.
type standIn struct {
	*httptest.Server
	model *fake.Server

	mu     sync.Mutex
	calls  []call
	queued []fake.Raw // answers of the cloud's own
}

func newStandIn(t *testing.T, model *fake.Server) *standIn {
	s := &standIn{model: model}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *standIn) bedrock() string {
	return "url: '" + s.URL + "', dialect: bedrock, auth: aws, region: eu-west-1"
}

func (s *standIn) vertex() string {
	return "url: '" + s.URL + "', dialect: vertex, auth: google, region: us-east5"
}

func (s *standIn) queue(answers ...fake.Raw) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queued = append(s.queued, answers...)
}

func (s *standIn) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.calls)
}

func (s *standIn) last() call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls[len(s.calls)-1]
}

func (s *standIn) record(c call) (answer *fake.Raw) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls = append(s.calls, c)
	if len(s.queued) > 0 {
		answer, s.queued = &s.queued[0], s.queued[1:]
	}
	return answer
}

var (
	invokePath  = regexp.MustCompile(`(?s)^/model/(.+)/(invoke|invoke-with-response-stream)$`)
	predictPath = regexp.MustCompile(`/publishers/anthropic/models/(.+):(rawPredict|streamRawPredict)$`)
)

func (s *standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if fake.IsDiscovery(r) {
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body)
	scope, err := verify(r, body)
	if answer := s.record(call{r.RequestURI, r.Header.Clone(), string(body), scope}); answer != nil {
		answer.Respond(w, nil)
		return
	}
	if err != nil {
		fake.JSON(http.StatusForbidden, fmt.Sprintf(`{"message":%q}`, err)).Respond(w, nil)
		return
	}
	plain, err := unwrap(r, string(body))
	if err != nil {
		fake.JSON(http.StatusBadRequest, fmt.Sprintf(`{"message":%q}`, err)).Respond(w, nil)
		return
	}
	r.Body = io.NopCloser(strings.NewReader(plain))
	if !strings.Contains(r.RequestURI, "/invoke-with-response-stream") {
		s.model.Config.Handler.ServeHTTP(w, r)
		return
	}
	events := httptest.NewRecorder()
	s.model.Config.Handler.ServeHTTP(events, r)
	if events.Code != http.StatusOK {
		fake.JSON(events.Code, events.Body.String()).Respond(w, nil)
		return
	}
	binaryStream(chunks(events.Body.String())...).Respond(w, nil)
}

// unwrap makes a call of a cloud's own API for Claude into the Messages request that it stands for.
func unwrap(r *http.Request, body string) (string, error) {
	match, barred := invokePath.FindStringSubmatch(r.URL.Path), []string{"model", "cache_control", "stream"}
	if match == nil {
		match, barred = predictPath.FindStringSubmatch(r.URL.Path), barred[:2]
	}
	if match == nil {
		return body, nil
	}
	r.URL.Path = "/v1/messages"
	if match[1] == "count-tokens" {
		r.URL.Path, barred, match[1] = "/v1/messages/count_tokens", nil, gjson.Get(body, "model").Str
	}
	for _, name := range barred {
		if gjson.Get(body, name).Exists() {
			return "", fmt.Errorf("%s: Extra inputs are not permitted", name)
		}
	}
	r.Header.Set("Anthropic-Version", gjson.Get(body, "anthropic_version").Str)
	for _, flag := range gjson.Get(body, "anthropic_beta").Array() {
		r.Header.Add("Anthropic-Beta", flag.Str)
	}
	body, _ = sjson.Delete(body, "anthropic_version")
	body, _ = sjson.Delete(body, "anthropic_beta")
	if match[2] == "invoke-with-response-stream" {
		body, _ = sjson.Set(body, "stream", true)
	}
	return sjson.Set(body, "model", match[1])
}

var authorization = regexp.MustCompile(`Credential=\w+/\d+/(.+)/(.+)/aws4_request, SignedHeaders=(.+),`)

// verify signs again what has arrived, as AWS does. A request with no AWS signature passes, with no scope.
func verify(r *http.Request, body []byte) (scope string, err error) {
	parts := authorization.FindStringSubmatch(r.Header.Get("Authorization"))
	if parts == nil {
		return "", nil
	}
	again, err := http.NewRequest(r.Method, "http://"+r.Host+r.RequestURI, nil)
	if err != nil {
		return "", err
	}
	for name := range strings.SplitSeq(parts[3], ";") {
		if name == "content-length" {
			again.ContentLength = r.ContentLength
		} else if name != "host" {
			again.Header[http.CanonicalHeaderKey(name)] = r.Header.Values(name)
		}
	}
	at, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date")) // a bad one gives another signature
	sum, key := sha256.Sum256(body), aws.Credentials{AccessKeyID: accessKey, SecretAccessKey: secretKey}
	err = v4.NewSigner().SignHTTP(r.Context(), key, again, hex.EncodeToString(sum[:]), parts[2], parts[1], at)
	if err != nil || again.Header.Get("Authorization") != r.Header.Get("Authorization") {
		return "", errors.New("the signature does not match; token:" + r.Header.Get("X-Amz-Security-Token"))
	}
	return parts[1] + "/" + parts[2], nil
}

// binaryMessage is one message of an AWS event stream, with pairs of headers.
func binaryMessage(payload string, headers ...string) string {
	m := eventstream.Message{Payload: []byte(payload)}
	for i := 0; i < len(headers); i += 2 {
		m.Headers.Set(headers[i], eventstream.StringValue(headers[i+1]))
	}
	var out bytes.Buffer
	if err := eventstream.NewEncoder().Encode(&out, m); err != nil {
		panic(err)
	}
	return out.String()
}

// chunks turns server-sent events into Bedrock's messages.
func chunks(events string) (list []string) {
	for line := range strings.Lines(events) {
		if data, ok := strings.CutPrefix(strings.TrimSpace(line), "data: "); ok {
			payload := `{"bytes":"` + base64.StdEncoding.EncodeToString([]byte(data)) + `","p":"abc"}`
			list = append(list, binaryMessage(payload, ":message-type", "event", ":event-type", "chunk"))
		}
	}
	return list
}

func exception(kind, words string) string {
	return binaryMessage(fmt.Sprintf(`{"message":%q}`, words), ":message-type", "exception", ":exception-type", kind)
}

func binaryStream(writes ...string) fake.Raw {
	header := http.Header{"Content-Type": {"application/vnd.amazon.eventstream"}}
	return fake.Raw{Status: http.StatusOK, Header: header, Writes: writes}
}
