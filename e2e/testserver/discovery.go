package main

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/piggyback/piggyback/gateway"
)

// withDiscovery serves gw, with one field of its discovery answer replaced.
func withDiscovery(gw *gateway.Gateway, field string, value func() any) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.Header.Get("Upgrade") != "" {
			gw.ServeHTTP(w, r)
			return
		}
		original := httptest.NewRecorder()
		gw.ServeHTTP(original, r)
		var discovery map[string]any
		if err := json.NewDecoder(original.Body).Decode(&discovery); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		discovery[field] = value()
		w.Header().Set("Cache-Control", original.Header().Get("Cache-Control"))
		_ = json.NewEncoder(w).Encode(discovery)
	}
}

// mountBlackHole serves /blackhole, which sends UDP to a socket that never answers.
func mountBlackHole(mux *http.ServeMux, gw *gateway.Gateway) error {
	hole, err := new(net.ListenConfig).ListenPacket(context.Background(), "udp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	mux.Handle("/blackhole", withDiscovery(gw, "webtransport", func() any { return "https://" + hole.LocalAddr().String() }))
	return nil
}

// rotatingCertificate stands in for a gateway's own certificate, whose rotation
// takes days of the wall clock.
type rotatingCertificate struct {
	current atomic.Pointer[tls.Certificate]
}

func (c *rotatingCertificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return c.current.Load(), nil
}

func (c *rotatingCertificate) rotate() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	template := &x509.Certificate{
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), KeyUsage: x509.KeyUsageDigitalSignature,
	}
	template.Subject.CommonName = "testserver"
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	c.current.Store(&tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key})
	return err
}

func (c *rotatingCertificate) mount(mux *http.ServeMux, gw *gateway.Gateway) {
	mux.Handle("/rotating", withDiscovery(gw, "certificateHashes", func() any {
		sum := sha256.Sum256(c.current.Load().Certificate[0])
		return [][]byte{sum[:]}
	}))
	mux.HandleFunc("POST /rotate", func(w http.ResponseWriter, _ *http.Request) {
		if err := c.rotate(); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	})
}
