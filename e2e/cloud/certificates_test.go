package cloud

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	fake "github.com/triglot-proxy/triglot/internal/fakeupstream"
)

// An identity is the files of a certificate that vouches for itself.
type identity struct{ cert, key string }

func newIdentity(t *testing.T) identity {
	public, private, err := ed25519.GenerateKey(nil)
	check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	return identity{
		writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}))),
		writeFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))),
	}
}

func (id identity) String() string {
	return fmt.Sprintf("cert_file: %q, key_file: %q", id.cert, id.key)
}

// One proxy is the other's upstream, so that each direction has a peer.
func TestClientCertificatesInBothDirections(t *testing.T) {
	server, known, stranger := newIdentity(t), newIdentity(t), newIdentity(t)
	model := fake.Start(t, chat)
	guarded := start(t, only("url: '"+model.URL+"'")+fmt.Sprintf("tls: {%v, client_ca_file: %q}", server, known.cert))
	upstream := fmt.Sprintf("url: %q, ca_file: %q, ", strings.Replace(guarded.url, "http", "https", 1), server.cert)

	for settings, advice := range map[string]string{"": "set cert_file", stranger.String(): "trusts the certificate"} {
		g := start(t, only(upstream+settings))
		equal(t, "the status", g.ask(chat, "m", false).status, http.StatusBadGateway)
		holds(t, g.finding().Text, advice)
	}
	equal(t, "requests that got through", len(model.Requests()), 0)
	start(t, only(upstream+known.String())).answers("m")
}
