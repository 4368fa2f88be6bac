package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/triglot-proxy/triglot/proxy/config"
	"github.com/triglot-proxy/triglot/proxy/internal/backend"
	"github.com/triglot-proxy/triglot/proxy/internal/credential"
	"github.com/triglot-proxy/triglot/proxy/internal/fault"
)

// permissions say what an identity needs before each cloud lets it call a model.
var permissions = map[string]string{
	config.AuthAWS: "the role needs bedrock:InvokeModel and bedrock:InvokeModelWithResponseStream, " +
		"and the account needs access to the model",
	config.AuthGoogle: "the account needs roles/aiplatform.user, and the project needs the Vertex AI API enabled",
	config.AuthAzure:  "the identity needs a role on the resource that lets it call models",
}

// explainCloud says what a failure means where that depends on a cloud or on a fetched credential, or else "".
func explainCloud(b *backend.Backend, f *fault.Failure) string {
	if f == nil {
		return ""
	}
	if missing, ok := errors.AsType[*credential.Error](f.Err); ok {
		const most = 1500
		detail := strings.Join(strings.Fields(missing.Detail), " ")
		if detail == "" {
			return fmt.Sprintf("has no credentials: %v.", missing)
		}
		return fmt.Sprintf("has no credentials: %v. The cause: %.*s", missing, most, detail)
	}
	var advice string
	switch refused := f.Status == http.StatusUnauthorized || f.Status == http.StatusForbidden; {
	case f.Err != nil:
		return ""
	case refused && b.KeyCommand != nil:
		advice = "refused the key that api_key_command printed"
	case refused && b.Auth != "":
		advice = "refused the credentials: they must be current, " + permissions[b.Auth]
	case refused && b.InCloud() && len(b.Secrets) == 0 && !b.PassKey:
		advice = "wants credentials, and none are set: set auth, or api_key"
	case b.ModelInPath && (f.Status == http.StatusNotFound || f.Status == http.StatusBadRequest):
		advice = "cannot serve this model in this region: check its id, and that it is enabled there"
		if b.Dialect == config.Bedrock {
			advice += ". Most models need an inference profile's id, such as us.anthropic.claude-..."
		}
	case b.ModelInPath && f.Status >= http.StatusInternalServerError:
		advice = "did not give a usable reply"
	default:
		return ""
	}
	return fmt.Sprintf("%s. It said: %d %s", strings.TrimRight(advice, "."), f.Status, fault.Clip(f.Message))
}
