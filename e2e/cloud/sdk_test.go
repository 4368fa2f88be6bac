package cloud

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/bedrock"
	"github.com/anthropics/anthropic-sdk-go/v2/foundry"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/vertex"
	"github.com/tidwall/gjson"
	"golang.org/x/oauth2/google"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
)

// A door is one way into a cloud, for the SDK and for triglot.
type door struct {
	model    string
	upstream func(*standIn) string
	sdk      func(t *testing.T, url string) []option.RequestOption
	counts   bool // the SDK can count tokens there
}

func viaBedrock(t *testing.T, url string) []option.RequestOption {
	t.Setenv("AWS_REGION", "eu-west-1")
	return []option.RequestOption{bedrock.WithLoadDefaultConfig(t.Context()), option.WithBaseURL(url)}
}

func viaFoundry(settings foundry.ClientConfig) func(*testing.T, string) []option.RequestOption {
	return func(t *testing.T, url string) []option.RequestOption {
		settings.BaseURL = url + "/anthropic"
		client, err := foundry.NewClient(settings)
		check(t, err)
		return client.Options
	}
}

var doors = map[string]door{
	"bedrock": {"us.anthropic.claude-opus-5-v1:0", (*standIn).bedrock, viaBedrock, false},
	"bedrock by ARN": {
		"arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/a1b2",
		(*standIn).bedrock, viaBedrock, false,
	},
	"bedrock with a key": {
		"anthropic.claude-opus-5",
		func(s *standIn) string { return "url: '" + s.URL + "', dialect: bedrock, api_key: bedrock-api-key" },
		func(t *testing.T, url string) []option.RequestOption {
			t.Setenv("AWS_BEARER_TOKEN_BEDROCK", "bedrock-api-key")
			return viaBedrock(t, url)
		}, false,
	},
	"mantle": {
		"anthropic.claude-opus-5",
		func(s *standIn) string {
			return "url: '" + s.URL + "', dialect: bedrock-mantle, format: messages, auth: aws, region: eu-west-1"
		},
		func(t *testing.T, url string) []option.RequestOption {
			settings := bedrock.MantleClientConfig{AWSRegion: "eu-west-1", BaseURL: url + "/anthropic"}
			client, err := bedrock.NewMantleClient(t.Context(), settings)
			check(t, err)
			return client.Options
		}, true,
	},
	"vertex": {
		"claude-sonnet-4-5@20250929", (*standIn).vertex,
		func(t *testing.T, url string) []option.RequestOption {
			credentials, err := google.FindDefaultCredentials(t.Context())
			check(t, err)
			return []option.RequestOption{
				option.WithHTTPClient(new(http.Client)),
				vertex.WithCredentials(t.Context(), "us-east5", "acme", credentials), option.WithBaseURL(url),
			}
		}, true,
	},
	"foundry with a key": {
		"claude-opus-5",
		func(s *standIn) string { return "url: '" + s.URL + "/anthropic', dialect: azure, api_key: foundry-key" },
		viaFoundry(foundry.ClientConfig{APIKey: "foundry-key"}), true,
	},
	"foundry with Entra": {
		"claude-opus-5",
		func(s *standIn) string { return "url: '" + s.URL + "/anthropic', dialect: azure, auth: azure" },
		viaFoundry(foundry.ClientConfig{AzureADTokenProvider: func(context.Context) (string, error) {
			return "entra:" + strings.TrimSuffix(foundry.EntraIDScope, "/.default"), nil
		}}), true,
	},
}

var question = []anthropic.MessageParam{anthropic.NewUserMessage(anthropic.NewTextBlock("Grüße, \"Welt\"\n"))}

func whole(t *testing.T, client anthropic.Client, model string) {
	params := anthropic.MessageNewParams{Model: model, MaxTokens: 64, Messages: question}
	answer, err := client.Messages.New(t.Context(), params)
	check(t, err)
	equal(t, "the answer", answer.Content[0].Text, "ok")
}

func streamed(t *testing.T, client anthropic.Client, model string) {
	params := anthropic.MessageNewParams{Model: model, MaxTokens: 64, Messages: question}
	flags := option.WithHeader("Anthropic-Beta", "context-1m-2025-08-07,effort-2025-11-24")
	stream := client.Messages.NewStreaming(t.Context(), params, flags)
	var answer anthropic.Message
	for stream.Next() {
		check(t, answer.Accumulate(stream.Current()))
	}
	check(t, stream.Err())
	equal(t, "the answer", answer.Content[0].Text, "ok")
}

func counted(t *testing.T, client anthropic.Client, model string) {
	count, err := client.Messages.CountTokens(t.Context(),
		anthropic.MessageCountTokensParams{Model: model, Messages: question})
	check(t, err)
	equal(t, "the count", count.InputTokens, fake.CountedTokens)
}

func TestACloudIsSentWhatAnthropicsSDKSendsIt(t *testing.T) {
	operations := map[string]func(*testing.T, anthropic.Client, string){
		"whole": whole, "streamed": streamed, "counted": counted,
	}
	for name, d := range doors {
		for how, operation := range operations {
			if how == "counted" && !d.counts {
				continue
			}
			t.Run(name+", "+how, func(t *testing.T) {
				signInToAWS(t)
				signInToGoogle(t)
				signInToAzure(t)
				cloud := newStandIn(t, fake.Start(t, messages))
				g := start(t, only(d.upstream(cloud)))
				operation(t, anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(g.url),
					option.WithAPIKey("the-clients-own"), option.WithHTTPClient(g.client)), d.model)
				ours := cloud.last()
				direct := append([]option.RequestOption{option.WithoutEnvironmentDefaults()}, d.sdk(t, cloud.URL)...)
				operation(t, anthropic.NewClient(direct...), d.model)
				equal(t, "calls", cloud.count(), 2)
				compare(t, ours, cloud.last())
			})
		}
	}
}

func compare(t *testing.T, ours, theirs call) {
	const sorted = `@pretty:{"sortKeys":true}`
	equal(t, "the path", ours.target, theirs.target)
	equal(t, "the body", gjson.Get(ours.body, sorted).Raw, gjson.Get(theirs.body, sorted).Raw)
	equal(t, "the signature's scope", ours.scope, theirs.scope)
	names := []string{"X-Api-Key", "Api-Key", "X-Amz-Security-Token", "Anthropic-Version", "Anthropic-Beta"}
	if theirs.scope == "" {
		names = append(names, "Authorization")
	}
	for _, name := range names {
		equal(t, name, ours.header.Get(name), theirs.header.Get(name))
	}
}
