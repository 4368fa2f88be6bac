package cloud

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
)

func keyCommand(t *testing.T, file string) string {
	program, err := os.Executable()
	check(t, err)
	return fmt.Sprintf("api_key_command: [%q, %s, %q]", program, printKey, file)
}

func TestMissingCredentialsSayWhereTheyWereLookedFor(t *testing.T) {
	for _, c := range []struct{ settings, places, cause string }{
		{"dialect: bedrock, auth: aws, region: us-east-1", "AWS_ACCESS_KEY_ID", "IMDS"},
		{"dialect: vertex, auth: google, project: p", "GOOGLE_APPLICATION_CREDENTIALS", "not defined"},
		{"dialect: azure, auth: azure", "AZURE_TENANT_ID", "EnvironmentCredential"},
		{keyCommand(t, "no-such-file"), "api_key_command", "the vault is sealed"},
	} {
		cloud := newStandIn(t, fake.Start(t, messages))
		g := start(t, only("url: '"+cloud.URL+"', "+c.settings))
		got := g.ask(chat, claude, false)
		equal(t, got.body, got.status, http.StatusBadGateway)
		holds(t, got.body, c.places)
		equal(t, "the cause is told to others", strings.Contains(got.body+g.logged(), c.cause), false)

		finding := g.finding()
		equal(t, finding.Text, finding.OK, false)
		holds(t, finding.Text, c.places, c.cause)
		equal(t, "calls", cloud.count(), 0)
	}
}

func TestCheckExplainsACloudsRefusals(t *testing.T) {
	signInToAWS(t)
	signInToGoogle(t)
	for _, c := range []struct {
		upstream func(*standIn) string
		status   int
		advice   string
	}{
		{(*standIn).bedrock, 403, "bedrock:InvokeModel"},
		{(*standIn).bedrock, 400, "inference profile"},
		{(*standIn).bedrock, 429, "limiting its rate"},
		{(*standIn).vertex, 403, "roles/aiplatform.user"},
		{(*standIn).vertex, 404, "in this region"},
	} {
		cloud := newStandIn(t, fake.Start(t, messages))
		g := start(t, only(c.upstream(cloud))+"models: {claude-opus-5: {}}")
		equal(t, "all is well", g.finding().OK, true)
		for range 16 {
			cloud.queue(fake.JSON(c.status, `{"message":"No."}`))
		}
		finding := g.finding()
		equal(t, finding.Text, finding.OK, false)
		holds(t, finding.Text, c.advice, "No.")
	}
}

func TestASessionTokenThatAWSQuotesIsBlanked(t *testing.T) {
	signInToAWS(t)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "another-secret")
	g := start(t, only(newStandIn(t, fake.Start(t, messages)).bedrock())+"models: {claude-opus-5: {}}")
	told := g.ask(messages, "claude-opus-5", false).body + g.finding().Text + g.logged()
	holds(t, told, "does not match; token:[redacted]")
	equal(t, told, strings.Contains(told, sessionToken), false)
}

func TestAzureOpenAIGetsAnEntraTokenOfItsOwnScope(t *testing.T) {
	signInToAzure(t)
	cloud := newStandIn(t, fake.Start(t, chat))
	start(t, only("url: '"+cloud.URL+"/openai/v1', dialect: azure, auth: azure")).answers("gpt-4.1")
	equal(t, "the token", cloud.last().header.Get("Authorization"), "Bearer entra:https://cognitiveservices.azure.com")
	equal(t, "the key", cloud.last().header.Get("Api-Key"), "")
}

func TestACommandsKeyIsKeptUntilItIsRefused(t *testing.T) {
	file, cloud := writeFile(t, "the-first-key"), newStandIn(t, fake.Start(t, messages))
	g := start(t, only("url: '"+cloud.URL+"', format: messages, "+keyCommand(t, file)))
	g.answers("m")
	check(t, os.WriteFile(file, []byte("the-second-key"), 0o600))
	g.answers("m")
	equal(t, "the key", cloud.last().header.Get("X-Api-Key"), "the-first-key")

	cloud.queue(fake.Failure(messages, http.StatusUnauthorized, "revoked"))
	g.answers("m")
	equal(t, "the key", cloud.last().header.Get("X-Api-Key"), "the-second-key")

	cloud.queue(fake.Failure(messages, http.StatusUnauthorized, "the-second-key is revoked"))
	holds(t, g.ask(chat, "m", false).body, "[redacted] is revoked")
	equal(t, "calls", cloud.count(), 5)
}

func TestACommandsJWTIsABearerTokenOnAzure(t *testing.T) {
	for key, header := range map[string]string{"eyJhbGciOiJub25lIn0.e30.": "Authorization", "0123abcd": "Api-Key"} {
		cloud := newStandIn(t, fake.Start(t, chat))
		start(t, only("url: '"+cloud.URL+"', dialect: azure, "+keyCommand(t, writeFile(t, key)))).answers("m")
		holds(t, cloud.last().header.Get(header), key)
	}
}

func TestACommandMustPrintTheKeyAlone(t *testing.T) {
	for printed, words := range map[string]string{
		"": "printed nothing", "a-secret\nX-Other: 1": "the key alone", `{"token":"a-secret"}`: "the key alone",
	} {
		cloud := newStandIn(t, fake.Start(t, chat))
		got := start(t, only("url: '"+cloud.URL+"', "+keyCommand(t, writeFile(t, printed)))).ask(chat, "m", false)
		holds(t, got.body, words)
		equal(t, got.body, strings.Contains(got.body, "a-secret"), false)
	}
}

func TestARolesCredentialsAreFetchedAgainWhenAWSCallsThemExpired(t *testing.T) {
	var fetches atomic.Int64
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", tokenServer(t, func(*http.Request) string {
		return fmt.Sprintf(`{"AccessKeyId":%q,"SecretAccessKey":%q,"Token":"session-%d","Expiration":%q}`,
			accessKey, secretKey, fetches.Add(1), time.Now().Add(time.Hour).Format(time.RFC3339))
	}))
	cloud := newStandIn(t, fake.Start(t, messages))
	g := start(t, only(cloud.bedrock()))
	equal(t, "fetches before the first request", fetches.Load(), 0)
	g.answers(claude)
	g.answers(claude)
	equal(t, "the session", cloud.last().header.Get("X-Amz-Security-Token"), "session-1")
	cloud.queue(fake.JSON(http.StatusForbidden, `{"message":"The security token included in the request is expired"}`))
	g.answers(claude)
	equal(t, "the session", cloud.last().header.Get("X-Amz-Security-Token"), "session-2")
}

func TestACloudWithNoCredentialsIsFailedOver(t *testing.T) {
	signInToGoogle(t)
	aws, google := newStandIn(t, fake.Start(t, messages)), newStandIn(t, fake.Start(t, messages))
	start(t, "upstreams: {aws: {"+aws.bedrock()+"}, google: {"+google.vertex()+"}}\n"+
		"models: {claude-opus-5: {targets: [{upstream: aws}, {upstream: google}]}}").answers("claude-opus-5")
	equal(t, "calls to Vertex", google.count(), 1)
}
