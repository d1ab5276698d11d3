package gateway

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// certificates is a source of the gateway's certificate.
type certificates interface {
	get(*tls.ClientHelloInfo) (*tls.Certificate, error)
	// hashes is nil unless clients need them to trust it.
	hashes() ([][]byte, error)
}

func newCertificates(cfg *Config, log *slog.Logger) (certificates, error) {
	switch {
	case (cfg.CertFile == "") != (cfg.KeyFile == ""):
		return nil, errors.New("a certificate file and a key file go together")
	case cfg.CertFile != "" && cfg.GetCertificate != nil:
		return nil, errors.New("set either CertFile or GetCertificate, not both")
	case cfg.GetCertificate != nil:
		return givenCertificates(cfg.GetCertificate), nil
	case cfg.CertFile != "":
		files := &fileCertificates{certFile: cfg.CertFile, keyFile: cfg.KeyFile, log: log}
		return givenCertificates(files.get), files.load()
	}
	return new(ownCertificates), nil
}

type givenCertificates func(*tls.ClientHelloInfo) (*tls.Certificate, error)

func (f givenCertificates) get(hello *tls.ClientHelloInfo) (*tls.Certificate, error) { return f(hello) }

func (givenCertificates) hashes() ([][]byte, error) { return nil, nil }

// reloadInterval is how old a reading of the files may be when a client connects.
const reloadInterval = time.Second

type fileCertificates struct {
	certFile, keyFile string
	log               *slog.Logger

	mu      sync.Mutex
	current *tls.Certificate
	readAt  time.Time
	failing bool
}

func (f *fileCertificates) load() error {
	f.readAt = time.Now()
	cert, err := tls.LoadX509KeyPair(f.certFile, f.keyFile)
	if err != nil {
		return fmt.Errorf("cannot use the certificate %s with the key %s: %w", f.certFile, f.keyFile, err)
	}
	f.current = &cert
	return nil
}

func (f *fileCertificates) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.readAt) >= reloadInterval {
		// A renewal writes two files, and for a moment they do not match.
		err := f.load()
		if err != nil && !f.failing {
			f.log.Warn("keeping the last good certificate", "error", err)
		}
		f.failing = err != nil
	}
	return f.current, nil
}

const (
	day = 24 * time.Hour
	// A certificate serves for rotation. It is valid for longer on both sides, for
	// clients whose clock is wrong, and in all for less than browsers' 14 days.
	rotation  = 5 * day
	clockSkew = 4 * day
)

// ownCertificates signs its own. The next one's hash is published too, so that a
// rotation between a client's discovery and its handshake does no harm.
type ownCertificates struct {
	mu    sync.Mutex
	pair  [2]*tls.Certificate // the present and the next
	since time.Time           // when the present one began to serve
}

func (o *ownCertificates) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	pair, err := o.current()
	return pair[0], err
}

func (o *ownCertificates) hashes() ([][]byte, error) {
	pair, err := o.current()
	if err != nil {
		return nil, err
	}
	present, next := sha256.Sum256(pair[0].Certificate[0]), sha256.Sum256(pair[1].Certificate[0])
	return [][]byte{present[:], next[:]}, nil
}

// current rotates when asked, and by the wall clock, since timers stop while a
// machine sleeps.
func (o *ownCertificates) current() (pair [2]*tls.Certificate, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	now := time.Now().Round(0)
	since := o.since
	switch age := now.Sub(since); {
	case age >= 0 && age < rotation:
		return o.pair, nil
	case age >= 0 && age < 2*rotation:
		pair[0], since = o.pair[1], since.Add(rotation)
	default:
		since = now
		if pair[0], err = selfSigned(since); err != nil {
			return pair, err
		}
	}
	if pair[1], err = selfSigned(since.Add(rotation)); err != nil {
		return pair, err
	}
	o.pair, o.since = pair, since
	return pair, nil
}

func selfSigned(from time.Time) (*tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "piggyback"},
		NotBefore: from.Add(-clockSkew), NotAfter: from.Add(rotation + clockSkew),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, nil
}
