package mock

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/rpc"
	"time"
)

// Addresses says where an upstream listens.
type Addresses struct {
	Plain, TLS  string
	Certificate []byte // self-signed, in PEM
}

// An Upstream directs a mock that Serve is running at the other end of a connection.
type Upstream struct {
	Addresses
	client *rpc.Client
}

// Connect makes the mock listen on loopback. It ends when the connection is closed.
func Connect(conn io.ReadWriteCloser) (*Upstream, error) {
	u := &Upstream{client: rpc.NewClient(conn)}
	return u, u.client.Call("Mock.Listen", struct{}{}, &u.Addresses)
}

// Play sets the script for the requests that follow.
func (u *Upstream) Play(s Script) error { return u.client.Call("Mock.Play", s, nil) }

// Demand sets the demands on the requests that follow, until the next script.
func (u *Upstream) Demand(d Demands) error { return u.client.Call("Mock.Demand", d, nil) }

// Counts returns the counts so far.
func (u *Upstream) Counts() (Counts, error) {
	var counts Counts
	err := u.client.Call("Mock.Counts", struct{}{}, &counts)
	return counts, err
}

// Release lets every held stream go on.
func (u *Upstream) Release() error { return u.client.Call("Mock.Release", struct{}{}, nil) }

// Serve runs a mock for the Upstream at the other end of conn, until that closes.
func Serve(conn io.ReadWriteCloser) error {
	var c control
	calls := rpc.NewServer()
	if err := calls.RegisterName("Mock", &c); err != nil {
		return err
	}
	calls.ServeConn(conn)
	for _, listener := range c.listeners {
		_ = listener.Close()
	}
	return nil
}

// control holds the calls that an Upstream makes, in the shape that net/rpc wants.
type control struct {
	server    server
	listeners []net.Listener
}

func (c *control) Listen(_ struct{}, addresses *Addresses) error {
	certificate, err := selfSigned()
	if err != nil {
		return err
	}
	for range 2 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		c.listeners = append(c.listeners, listener)
	}
	plain, secure := c.listeners[0], c.listeners[1]
	*addresses = Addresses{
		Plain:       plain.Addr().String(),
		TLS:         secure.Addr().String(),
		Certificate: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}),
	}
	c.server.playing.Store(render(Script{}))
	go c.server.accept(plain)
	go c.server.accept(tls.NewListener(secure, &tls.Config{Certificates: []tls.Certificate{certificate}}))
	c.server.release()
	return nil
}

func (c *control) Play(s Script, _ *struct{}) error {
	c.server.playing.Store(render(s))
	c.server.release()
	return nil
}

func (c *control) Demand(d Demands, _ *struct{}) error {
	c.server.playing.Load().demands.Store(&d)
	return nil
}

func (c *control) Counts(_ struct{}, counts *Counts) error {
	p := c.server.playing.Load()
	*counts = Counts{Connections: p.connections.Load(), Unmet: p.unmet.Load(), Exports: p.exports.Load()}
	return nil
}

func (c *control) Release(_ struct{}, _ *struct{}) error {
	c.server.release()
	return nil
}

func selfSigned() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().AddDate(0, 0, 7)}
	template.Subject.CommonName = "mock upstream"
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
