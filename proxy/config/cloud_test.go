package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// withoutClouds hides the user's own settings. Loading a config connects to nothing.
func withoutClouds(t *testing.T) {
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(name, "AWS_") || strings.HasPrefix(name, "GOOGLE_") || name == "CLOUD_ML_REGION" {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(t.TempDir(), "credentials"))
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
}

func TestCloudsAreLocated(t *testing.T) {
	withoutClouds(t)
	profile := []byte("[default]\nregion = eu-west-1\n")
	if err := os.WriteFile(os.Getenv("AWS_CONFIG_FILE"), profile, 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOOGLE_CLOUD_PROJECT", "p")
	const (
		runtime = "https://bedrock-runtime.eu-west-1.amazonaws.com"
		mantle  = "https://bedrock-mantle.us-east-1.api.aws"
		global  = "https://aiplatform.googleapis.com/v1/projects/p/locations/global"
		foundry = "https://a.services.ai.azure.com"
		pasted  = "https://us-east5-aiplatform.googleapis.com/v1beta1/projects/q/locations/us-east5/endpoints/openapi"
	)
	for settings, want := range map[string]string{
		"url: Bedrock":                                       runtime + " messages aws",
		"url: bedrock, region: \" EU-West-1\"":               runtime + " messages aws",
		"url: bedrock, region: eu-west-1, format: responses": runtime + "/openai/v1 responses aws",
		"url: bedrock, region: eu-west-1, api_key: k":        runtime + " messages ",
		"url: bedrock, region: eu-west-1, pass_key: true":    runtime + " messages ",
		"url: '" + runtime + "/'":                            runtime + " messages ",
		"url: '" + runtime + "/openai', auth: aws":           runtime + "/openai/v1 chat aws",
		"url: '" + runtime + "/openai/v1'":                   runtime + "/openai/v1 chat ",
		"url: '" + runtime + "/anthropic'":                   runtime + "/anthropic/v1 messages ",
		"url: '" + mantle + "/v1/responses'":                 mantle + "/v1 responses ",
		"url: bedrock-mantle, region: us-east-1":             mantle + "/v1 chat aws",
		"url: '" + mantle + "', format: messages":            mantle + "/anthropic/v1 messages ",
		"url: vertex":                              global + " messages google",
		"url: vertex, format: chat":                global + "/endpoints/openapi chat google",
		"url: '" + pasted + "', auth: google":      pasted + " chat google",
		"url: '" + foundry + "', format: messages": foundry + "/anthropic/v1 messages ",
		"url: vertex, region: eu, project: q": "https://aiplatform.eu.rep.googleapis.com" +
			"/v1/projects/q/locations/eu messages google",
		"url: 'https://us-east5-aiplatform.googleapis.com/v1'": "https://us-east5-aiplatform.googleapis.com" +
			"/v1/projects/p/locations/us-east5 messages ",
	} {
		c, err := Parse([]byte("upstreams: {a: {" + settings + "}}"))
		if err != nil {
			t.Errorf("%s: %v", settings, err)
			continue
		}
		u := c.Upstreams[0]
		if got := fmt.Sprint(u.URL, " ", u.Format, " ", u.Auth); got != want || u.PassKey && u.Renews() {
			t.Errorf("%s:\n got %s, passing keys: %t\nwant %s", settings, got, u.PassKey, want)
		}
	}
}

func TestBedrocksKeyIsTakenFromTheEnvironmentOnlyWhenAskedFor(t *testing.T) {
	withoutClouds(t)
	t.Setenv("AWS_REGION", "us-east-1")
	t.Setenv("AWS_BEARER_TOKEN_BEDROCK", "the-key")
	for url, want := range map[string]string{"bedrock": "the-key", "bedrock-runtime.us-east-1.amazonaws.com": ""} {
		c, err := Parse([]byte("upstreams: {a: " + url + "}"))
		if err != nil || c.Upstreams[0].APIKey != want {
			t.Errorf("%s: %v, or not the key %q", url, err, want)
		}
	}
}

func TestMistakesAboutCloudsAreNamed(t *testing.T) {
	withoutClouds(t)
	for document, want := range map[string]string{
		"{a: bedrock}": "AWS_REGION",
		"{a: vertex}":  "GOOGLE_CLOUD_PROJECT",
		"{a: {url: bedrock, region: example.com/}}":               "a region's name",
		"{a: {url: vertex, project: p, format: responses}}":       "none as responses",
		"{a: {url: vllm, region: us-east-1}}":                     "Bedrock and Vertex alone",
		"{a: {url: vllm, auth: gcp}}":                             "google",
		"{a: {url: vllm, auth: azure, api_key: k}}":               "keep one",
		"{a: {url: vllm, auth: azure, pass_key: true}}":           "keep one",
		"{a: {url: vllm, api_key_command: []}}":                   "needs a program",
		"{a: {url: vllm, api_key_command: 'cat key | head'}}":     "no shell",
		"{a: {url: vllm, api_key_command: [k]}}\nlisten: ':8484'": "could spend",
		"{a: {url: bedrock, region: us-east-1}}\nlisten: ':8484'": "could spend",
		"{a: vllm}\ntls: {client_ca_file: ca.pem}":                "needs tls.cert_file",
	} {
		if _, err := Parse([]byte("upstreams: " + document)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", document, err, want)
		}
	}
}
