package credential

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go/logging"
)

const awsPlaces = "no usable AWS credentials were found in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, " +
	"AWS_WEB_IDENTITY_TOKEN_FILE, the profile in ~/.aws (AWS_PROFILE), or the container's or the instance's role"

// AWS is the SDK's default chain of credentials.
func AWS(region string) Source {
	return func(ctx context.Context) (Credential, error) {
		settings, err := loadAWS(ctx, region)
		if err != nil {
			return Credential{}, &Error{awsPlaces, err.Error()}
		}
		found, err := settings.Credentials.Retrieve(ctx)
		if err != nil {
			return Credential{}, &Error{awsPlaces, err.Error()}
		}
		c := Credential{Token: found.SessionToken, AccessKey: found.AccessKeyID, Secret: found.SecretAccessKey}
		if found.CanExpire {
			c.Expires = found.Expires
		}
		return c, nil
	}
}

// AWSRegion returns the region that the SDK's variables or its profile name, or "". It connects to nothing.
func AWSRegion() (string, error) {
	settings, err := loadAWS(context.Background(), "")
	return settings.Region, err
}

func loadAWS(ctx context.Context, region string) (aws.Config, error) {
	// The mode "auto", which a profile can set, would ask the instance where it is.
	return config.LoadDefaultConfig(ctx, config.WithRegion(region),
		config.WithDefaultsMode(aws.DefaultsModeStandard), config.WithLogger(logging.Nop{}))
}
