package config

import (
	"cmp"
	"errors"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/triglot-proxy/triglot/proxy/internal/credential"
	"github.com/triglot-proxy/triglot/translate"
	"github.com/triglot-proxy/triglot/translate/profile"
)

// The clouds' dialects.
const (
	Azure         = "azure"
	Bedrock       = "bedrock"
	BedrockMantle = "bedrock-mantle"
	Vertex        = "vertex"
)

// claudeOrigin signs Claude's reasoning on Bedrock and Vertex too. Anthropic's
// guide to extended thinking says that each of the three takes the others' signatures.
const claudeOrigin = "api.anthropic.com"

// InCloud reports whether the upstream is Bedrock or Vertex, where one host serves several formats.
func (u *Upstream) InCloud() bool {
	return u.Dialect == Bedrock || u.Dialect == BedrockMantle || u.Dialect == Vertex
}

// locateInCloud completes an upstream's URL with its region and project, and with its format's path.
func (l *loader) locateInCloud(u *Upstream, s *upstreamSettings) {
	written, _, err := parseUpstream(s.url.text())
	if err != nil {
		return // locate has said so
	}
	root, pasted := cutEndpoint(written.EscapedPath())
	switch {
	case u.Dialect == Vertex:
		root = l.locateInVertex(u, s, root)
	case s.project.given():
		s.project.fail("is for Vertex alone")
	case u.InCloud() || u.Auth == AuthAWS:
		locateInAWS(u, s)
	case s.region.given():
		s.region.fail("is for Bedrock and Vertex alone")
	}
	if !u.InCloud() {
		return
	}
	u.cloudRoot = root
	format := u.Format
	if !s.format.given() && pasted == "" && formatOfPath(root) == "" {
		u.formatByModel = !u.rootHasFormat() && !strings.HasSuffix(root, "/openai")
		format = translate.Chat
		if u.formatByModel && u.Dialect != BedrockMantle {
			format = translate.Messages
		}
	}
	if u.Dialect == Vertex && format == translate.Responses {
		cmp.Or(s.format, s.url).fail("Vertex serves Claude as messages and other models as chat, and none as responses")
	}
	u.speak(format)
}

// rootHasFormat reports whether the URL as written already leads to one format's endpoints.
func (u *Upstream) rootHasFormat() bool {
	if u.Dialect == Vertex {
		return strings.Contains(u.cloudRoot, "/endpoints/")
	}
	return endsInVersion.MatchString(u.cloudRoot) || formatOfPath(u.cloudRoot) != ""
}

// speak points a cloud's upstream at the endpoints of a format.
func (u *Upstream) speak(f translate.Format) {
	claude, path := f == translate.Messages, u.cloudRoot
	u.Format, u.ModelInPath = f, false
	switch {
	case u.rootHasFormat():
		path = completePath(path, profile.Preset{}, f)
	case claude && u.Dialect == BedrockMantle:
		path += "/anthropic/v1"
	case claude:
		u.ModelInPath = true
	case u.Dialect == Vertex:
		path += "/endpoints/openapi"
	case u.Dialect == Bedrock:
		path = strings.TrimSuffix(path, "/openai") + "/openai/v1"
	default:
		path += "/v1"
	}
	base := *u.URL
	base.Path, _ = url.PathUnescape(path) // it came from EscapedPath
	base.RawPath = path
	u.URL, u.Origin = &base, u.hostOrigin()
	if claude {
		u.Origin = claudeOrigin
	}
}

// matchFormats gives each target of a cloud that has no format set the format that
// its model is served in. An upstream that needs both becomes two of one name.
func (c *Config) matchFormats() {
	var targets []*Target
	for _, m := range append(slices.Clip(c.Models), c.Passthrough) {
		if m != nil {
			targets = append(targets, m.Targets...)
		}
	}
	twins := map[*Upstream]*Upstream{}
	for _, t := range targets {
		u, format := t.Upstream, formatInCloud(t.Model)
		if !u.formatByModel || t.Model == "" || format == u.Format {
			continue
		}
		if twins[u] == nil {
			twins[u] = new(*u)
			twins[u].speak(format)
			c.Upstreams = append(c.Upstreams, twins[u])
		}
		t.Upstream = twins[u]
	}
	c.Upstreams = slices.DeleteFunc(c.Upstreams, func(u *Upstream) bool {
		return twins[u] != nil && !slices.ContainsFunc(targets, func(t *Target) bool { return t.Upstream == u })
	})
}

// formatInCloud takes an ARN that does not name its model for Claude's.
func formatInCloud(model string) translate.Format {
	opaque := strings.HasPrefix(model, "arn:") && !strings.Contains(model, ".")
	if opaque || strings.Contains(strings.ToLower(model), "claude") {
		return translate.Messages
	}
	return translate.Chat
}

// regionMark stands for the region in a preset's host.
const regionMark = "REGION"

func locateInAWS(u *Upstream, s *upstreamSettings) {
	for label := range strings.SplitSeq(u.URL.Hostname(), ".") {
		if awsRegion.MatchString(label) {
			u.Region = label
		}
	}
	if s.region.given() {
		into(&u.Region, parseRegion)(s.region)
	} else if u.Region == "" && (u.Auth == AuthAWS || strings.Contains(u.URL.Host, regionMark)) {
		region, err := credential.AWSRegion()
		if err != nil {
			s.url.fail("cannot read AWS's settings: %v", err)
		} else if _, err := parseRegion(region); err != nil {
			s.url.fail("needs a region: set region, --region or AWS_REGION, or give the profile in ~/.aws one")
		}
		u.Region = region
	}
	u.URL.Host = strings.Replace(u.URL.Host, regionMark, u.Region, 1)
}

var (
	awsRegion  = regexp.MustCompile(`^[a-z]{2,4}(-[a-z]+)+-\d+$`)
	vertexHost = regexp.MustCompile(`^(?:([a-z\d-]+)-)?aiplatform\.(?:(\w+)\.rep\.)?googleapis\.com$`)
)

// locateInVertex returns the path of the project's location, or the given one if that has a project.
func (l *loader) locateInVertex(u *Upstream, s *upstreamSettings, root string) string {
	if strings.Contains(root, "/projects/") {
		if v := cmp.Or(s.project, s.region); v.given() {
			v.fail("the URL names its project and location already")
		}
		return root
	}
	u.Region = cmp.Or(l.Getenv("GOOGLE_CLOUD_LOCATION"), l.Getenv("CLOUD_ML_REGION"), "global")
	if host := vertexHost.FindStringSubmatch(u.URL.Hostname()); host != nil {
		u.Region = cmp.Or(host[1], host[2], "global")
	}
	into(&u.Region, parseRegion)(cmp.Or(s.region, s.url.child(scalar(u.Region), s.url.key, s.url.line)))
	if strings.Contains(u.URL.Host, regionMark) {
		u.URL.Host = vertexHostIn(u.Region)
	}
	project := cmp.Or(s.project.text(), l.Getenv("GOOGLE_CLOUD_PROJECT"), l.projectOfCredentials())
	if strings.Trim(project, ".") == "" {
		s.url.fail("needs a project: set project, --project or GOOGLE_CLOUD_PROJECT")
	}
	if !endsInVersion.MatchString(root) {
		root += "/v1"
	}
	return root + "/projects/" + url.PathEscape(project) + "/locations/" + u.Region
}

func vertexHostIn(region string) string {
	switch region {
	case "global":
		return "aiplatform.googleapis.com"
	case "us", "eu":
		return "aiplatform." + region + ".rep.googleapis.com"
	}
	return region + "-aiplatform.googleapis.com"
}

// projectOfCredentials returns the project that Google's file of credentials names, or "".
func (l *loader) projectOfCredentials() string {
	file, _ := os.ReadFile(l.Getenv("GOOGLE_APPLICATION_CREDENTIALS")) // a request reports what is wrong with it
	return cmp.Or(gjson.GetBytes(file, "project_id").Str, gjson.GetBytes(file, "quota_project_id").Str)
}

// parseRegion takes only what can be one label of a host's name.
func parseRegion(text string) (string, error) {
	text = strings.ToLower(text)
	if text == "" || strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return "", errors.New("expected a region's name, such as eu-west-1 or europe-west1")
	}
	return text, nil
}
