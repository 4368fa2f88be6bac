package credential

import (
	"context"
	"net/http"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"
)

const (
	googleScope  = "https://www.googleapis.com/auth/cloud-platform"
	googlePlaces = "no usable Google credentials were found in GOOGLE_APPLICATION_CREDENTIALS, " +
		"the file of `gcloud auth application-default login`, or the metadata server"
)

// Google is the Source of application default credentials.
func Google(ctx context.Context) (Credential, error) {
	// A service account's exchange heeds this client, but not the context's deadline.
	ctx = context.WithValue(ctx, oauth2.HTTPClient, &http.Client{Timeout: fetchTimeout})
	source, err := google.DefaultTokenSource(ctx, googleScope)
	if err != nil {
		return Credential{}, &Error{googlePlaces, err.Error()}
	}
	token, err := source.Token()
	if err != nil {
		return Credential{}, &Error{googlePlaces, err.Error()}
	}
	return Credential{Token: token.AccessToken, Expires: token.Expiry}, nil
}
