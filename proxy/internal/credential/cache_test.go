package credential

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// An issuer takes a second to make a token, which is its serial number.
type issuer struct {
	life    time.Duration
	fetches atomic.Int64
	down    atomic.Bool
}

func (i *issuer) fetch(context.Context) (Credential, error) {
	serial := i.fetches.Add(1)
	time.Sleep(time.Second)
	if i.down.Load() {
		return Credential{}, errors.New("down")
	}
	c := Credential{Token: strconv.FormatInt(serial, 10)}
	if i.life != 0 {
		c.Expires = time.Now().Add(i.life)
	}
	return c, nil
}

// expect takes the token "" for an error.
func expect(t *testing.T, c *Cache, token string, wait time.Duration) {
	t.Helper()
	start := time.Now()
	got, err := c.Get(t.Context())
	if waited := time.Since(start); got.Token != token || (err != nil) != (token == "") || waited != wait {
		t.Errorf("got %q, %v after %v; want %q after %v", got.Token, err, waited, token, wait)
	}
}

func TestWaitingRequestsShareOneFetch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := NewCache((&issuer{life: time.Hour}).fetch)
		gone, hangUp := context.WithCancel(t.Context())
		hangUp()
		if _, err := c.Get(gone); !errors.Is(err, context.Canceled) {
			t.Errorf("a client that has gone got %v", err)
		}
		var all sync.WaitGroup
		for range 100 {
			all.Go(func() { expect(t, c, "1", time.Second) })
		}
		all.Wait()
	})
}

func TestAPanicInASourceIsAnError(t *testing.T) {
	_, err := NewCache(func(context.Context) (Credential, error) { panic("secret") }).Get(t.Context())
	e, ok := errors.AsType[*Error](err)
	if !ok || strings.Contains(e.Summary, "secret") || !strings.Contains(e.Detail, "secret") {
		t.Errorf("got %#v", err)
	}
}

func TestATokenIsRenewedBeforeItExpiresWithNobodyWaiting(t *testing.T) {
	for life, renewal := range map[time.Duration]time.Duration{
		time.Hour: 55 * time.Minute, 20 * time.Second: 10 * time.Second, 0: 150 * time.Second,
	} {
		synctest.Test(t, func(t *testing.T) {
			c := NewCache((&issuer{life: life}).fetch)
			expect(t, c, "1", time.Second)
			time.Sleep(renewal - 2*time.Second)
			expect(t, c, "1", 0)
			time.Sleep(2 * time.Second)
			expect(t, c, "1", 0)
			time.Sleep(2 * time.Second)
			expect(t, c, "2", 0)
			time.Sleep(2 * time.Hour)
			expect(t, c, "3", time.Second)
		})
	}
}

func TestAnOutageIsFeltOnlyOnceTheTokenHasExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &issuer{life: time.Hour}
		c := NewCache(source.fetch)
		expect(t, c, "1", time.Second)
		source.down.Store(true)
		time.Sleep(57 * time.Minute)
		expect(t, c, "1", 0)
		time.Sleep(2 * time.Second)
		expect(t, c, "1", 0)
		time.Sleep(3 * time.Minute)
		expect(t, c, "", time.Second)
		expect(t, c, "", 0)
		source.down.Store(false)
		time.Sleep(failurePause)
		expect(t, c, "4", time.Second)
	})
}

func TestRefusalsRenewATokenOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := NewCache((&issuer{life: time.Hour}).fetch)
		expect(t, c, "1", time.Second)
		for range 3 {
			if !c.Refused("1") {
				t.Error("a request with the old token is not sent again")
			}
			_, _ = c.Get(t.Context())
		}
		if c.Refused("2") {
			t.Error("a new token that is refused at once is fetched again")
		}
		expect(t, c, "2", 0)
		time.Sleep(refusalPause)
		c.Refused("2")
		expect(t, c, "3", time.Second)
	})
}

func TestAJWTSaysWhenItExpires(t *testing.T) {
	expires := time.Unix(2_000_000_000, 0)
	claims := jwt.RegisteredClaims{ExpiresAt: jwt.NewNumericDate(expires)}
	token, err := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte("key"))
	if err != nil || !expiryOf(token).Equal(expires) || !expiryOf("ya29.a.b").IsZero() {
		t.Errorf("got %v and %v, %v", expiryOf(token), expiryOf("ya29.a.b"), err)
	}
}
