package gateway_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/session"
)

func TestOwnCertificateAfter15Days(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := serve(t, gateway.Config{})
		for range 15 {
			before := w.discover().CertificateHashes
			pass(24*time.Hour + time.Minute)
			cert := w.dialQUIC().ConnectionState().TLS.PeerCertificates[0]
			sum := sha256.Sum256(cert.Raw)
			if !slices.ContainsFunc(before, func(hash []byte) bool { return string(hash) == string(sum[:]) }) {
				t.Fatal("the certificate's hash was not published ahead")
			}
			if key, ok := cert.PublicKey.(*ecdsa.PublicKey); !ok || key.Curve != elliptic.P256() || cert.NotAfter.Sub(cert.NotBefore) > 14*24*time.Hour {
				t.Fatalf("a browser would refuse %+v", cert)
			}
		}
		pass(4*24*time.Hour + 23*time.Hour + 40*time.Minute) // five minutes before a rotation
		p := w.connect(session.WebTransport)
		pass(10 * time.Minute)
		p.server.Cut()
		if pass(time.Second); p.Stats().Resumes != 1 {
			t.Error("no resume after a rotation")
		}
		p.Close(session.CodeNormal, "")
		pass(100 * 24 * time.Hour) // with nobody asking
		w.connect(session.WebTransport)
	})
}

// writeCertificate returns a client's settings that trust only what it wrote.
func writeCertificate(t *testing.T, cfg gateway.Config) *tls.Config {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(10, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	chain := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	must(t, os.WriteFile(cfg.CertFile, chain, 0o600))
	must(t, os.WriteFile(cfg.KeyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(chain)
	return &tls.Config{RootCAs: roots}
}

func TestCertificateFilesReload(t *testing.T) {
	onBoth(t, func(t *testing.T, transport session.Transport) {
		dir := t.TempDir()
		cfg := gateway.Config{CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem")}
		first := writeCertificate(t, cfg)
		w := serve(t, cfg)
		host := w.net.Host("10.0.1.1")
		connect := func(trust *tls.Config) error {
			pass(2 * time.Second)
			_, err := client.Connect(t.Context(), "https://10.0.0.1:80/connect", client.Config{
				Transport: transport, TLS: trust, Dial: host.Dial, ListenPacket: host.ListenPacket, Timeout: time.Second,
			})
			return err
		}
		must(t, connect(first))
		must(t, os.WriteFile(cfg.KeyFile, []byte("half of a renewal"), 0o600))
		must(t, connect(first))
		second := writeCertificate(t, cfg)
		must(t, connect(second))
		if err := connect(first); err == nil || !strings.Contains(err.Error(), "certificate") {
			t.Errorf("trusting the old certificate gave %v", err)
		}
		if len(w.Sessions()) != 3 || strings.Count(w.log.String(), "keeping the last good") != 1 {
			t.Errorf("%d sessions, and the log has %s", len(w.Sessions()), w.log.String())
		}
	})
}

func TestPlainHTTPWithACertificateForUDP(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		cfg := gateway.Config{CertFile: filepath.Join(dir, "cert.pem"), KeyFile: filepath.Join(dir, "key.pem"), PlainHTTP: true}
		trust := writeCertificate(t, cfg)
		w := serve(t, cfg)
		if p := w.join(client.Config{TLS: trust}); p.Stats().Transport != session.WebTransport || w.discover().CertificateHashes != nil {
			t.Errorf("fell back: %v", p.FallbackReason())
		}
		if p := w.join(client.Config{}); p.FallbackReason() == nil || !strings.Contains(p.FallbackReason().Error(), "certificate") {
			t.Errorf("without trust: %v", p.FallbackReason())
		}
	})
}
