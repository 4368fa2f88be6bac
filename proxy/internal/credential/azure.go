package credential

import (
	"context"
	"os"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
)

const azurePlaces = "no usable Azure credentials were found in AZURE_TENANT_ID and AZURE_CLIENT_ID with a secret " +
	"or a certificate, AZURE_FEDERATED_TOKEN_FILE, a managed identity, or the login of az, azd or PowerShell"

// Azure is Microsoft Entra's default chain of credentials, for tokens of the given scope.
func Azure(scope string) Source {
	return func(ctx context.Context) (Credential, error) {
		chain, err := azidentity.NewDefaultAzureCredential(&azidentity.DefaultAzureCredentialOptions{
			// Discovery asks the public cloud to vouch for an authority, and a private one may not reach it.
			DisableInstanceDiscovery: os.Getenv("AZURE_AUTHORITY_HOST") != "",
		})
		if err != nil {
			return Credential{}, &Error{azurePlaces, err.Error()}
		}
		token, err := chain.GetToken(ctx, policy.TokenRequestOptions{Scopes: []string{scope}})
		if err != nil {
			return Credential{}, &Error{azurePlaces, err.Error()}
		}
		return Credential{Token: token.Token, Expires: token.ExpiresOn}, nil
	}
}
