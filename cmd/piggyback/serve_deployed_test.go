package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/session"
)

// writeCertificate makes one that is its own authority, for servers and clients on loopback.
func writeCertificate(t *testing.T) (certFile, keyFile string, roots *x509.CertPool) {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der, err1 := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	keyDER, err2 := x509.MarshalPKCS8PrivateKey(key)
	cert, dir := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), t.TempDir()
	certFile, keyFile, roots = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem"), x509.NewCertPool()
	roots.AppendCertsFromPEM(cert)
	if err := errors.Join(err1, err2, os.WriteFile(certFile, cert, 0o600),
		os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600)); err != nil {
		t.Fatal(err)
	}
	return certFile, keyFile, roots
}

func TestGatewaysWithTLSShareARoomOverAGuardedNATS(t *testing.T) {
	cert, key, roots := writeCertificate(t)
	guard, err := server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cert, KeyFile: key, CaFile: cert, Verify: true})
	if err != nil {
		t.Fatal(err)
	}
	broker, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoLog: true, NoSigs: true,
		TLSConfig: guard, TLSTimeout: 10, Username: "game", Password: "hunter2",
	})
	if err != nil {
		t.Fatal(err)
	}
	broker.Start()
	t.Cleanup(broker.Shutdown)
	t.Setenv("PIGGYBACK_NATS", "tls://game:hunter2@"+broker.Addr().String())

	joined := make(chan session.Event, 2)
	for _, transport := range []session.Transport{session.WebTransport, session.WebSocket} {
		s := startServe(t, "--dev", "--cert", cert, "--key", key, "--nats-ca", cert, "--nats-cert", cert, "--nats-key", key)
		_, err := s.connect(client.Config{
			Transport: transport, TLS: &tls.Config{RootCAs: roots},
			OnEvent: func(_ *client.Session, ev session.Event) {
				if ev.Type == session.EventJoin {
					joined <- ev
				}
			},
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	await(t, "both to see the other", func() bool { return len(joined) == 2 })
}

func TestAResumeGoesToTheResumeURL(t *testing.T) {
	s := startServe(t, "--dev", "--resume-url", startServe(t, "--dev").url+"/connect")
	conns := make(chan net.Conn, 8)
	c, err := s.connect(client.Config{
		Transport: session.WebSocket,
		Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			conns <- conn
			return conn, err
		},
	})
	if err != nil {
		t.Fatal(err)
	}
	_ = (<-conns).Close()
	await(t, "the other gateway's answer", func() bool { return c.Context().Err() != nil })
	if why, _ := errors.AsType[*session.CloseError](context.Cause(c.Context())); why.Code != session.CodeCannotResume {
		t.Error(why)
	}
}
