// Package auth mints and checks the JSON Web Tokens that admit clients.
package auth

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/MicahParks/keyfunc/v3"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/time/rate"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/bridge"
)

const (
	// minSecret keeps one token from being enough to guess the secret offline.
	minSecret = 32
	// refetchInterval bounds how often tokens with unknown keys make the key set be fetched.
	refetchInterval = 10 * time.Second
)

// Claims are those that the gateway reads. The subject is the identity.
type Claims struct {
	jwt.RegisteredClaims
	// Rooms are exact names: "*" is the room called "*".
	Rooms   jwt.ClaimStrings `json:"rooms,omitempty"`
	AnyRoom bool             `json:"any_room,omitempty"`
}

func checkSecret(secret string) error {
	if len(secret) < minSecret {
		return fmt.Errorf("--jwt-secret has %d bytes, and needs %d; make one with: openssl rand -hex 32", len(secret), minSecret)
	}
	return nil
}

// Mint signs claims with HS256, to expire after ttl.
func Mint(secret string, claims Claims, ttl time.Duration) (string, error) {
	if err := checkSecret(secret); err != nil {
		return "", err
	}
	claims.ExpiresAt = jwt.NewNumericDate(time.Now().Add(ttl))
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(secret))
}

// Config says which tokens are good. It has a Secret or a JWKS.
type Config struct {
	Secret string
	// JWKS is the URL of a set of public keys.
	JWKS string
	// Issuer and Audience, if set, must be the token's.
	Issuer, Audience string
	// Roomless admits a token that allows no room, for a backend to place.
	Roomless bool
	Logger   *slog.Logger
}

// Verifier admits clients by their tokens. It is safe for concurrent use.
type Verifier struct {
	parser   *jwt.Parser
	keys     func(context.Context) jwt.Keyfunc
	roomless bool
}

// NewVerifier fetches the key set, if there is one, and refreshes it until ctx ends.
func NewVerifier(ctx context.Context, cfg Config) (v *Verifier, err error) {
	v = &Verifier{roomless: cfg.Roomless}
	methods := []string{"HS256", "HS384", "HS512"}
	if cfg.JWKS != "" {
		methods = []string{"RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}
		v.keys, err = keySet(ctx, cfg.JWKS, cfg.Logger)
	} else {
		key := func(*jwt.Token) (any, error) { return []byte(cfg.Secret), nil }
		v.keys, err = func(context.Context) jwt.Keyfunc { return key }, checkSecret(cfg.Secret)
	}
	options := []jwt.ParserOption{jwt.WithValidMethods(methods), jwt.WithExpirationRequired(), jwt.WithIssuer(cfg.Issuer)}
	if cfg.Audience != "" {
		options = append(options, jwt.WithAudience(cfg.Audience))
	}
	v.parser = jwt.NewParser(options...)
	return v, err
}

func keySet(ctx context.Context, address string, log *slog.Logger) (func(context.Context) jwt.Keyfunc, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, fmt.Errorf("--jwks-url: %w", err)
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	if local := ip.IsLoopback() || u.Hostname() == "localhost"; u.Scheme != "https" && (u.Scheme != "http" || !local) {
		return nil, fmt.Errorf("--jwks-url %q is neither https nor on loopback, so anyone on the way could swap the keys", u.Redacted())
	}
	set, err := keyfunc.NewDefaultOverrideCtx(ctx, []string{address}, keyfunc.Override{
		HTTPTimeout: 5 * time.Second, NoErrorReturnFirstHTTPReq: new(false),
		// The wait also bounds the fetch that follows it.
		RefreshUnknownKID: rate.NewLimiter(rate.Every(refetchInterval), 1), RateLimitWaitMax: 2 * time.Second,
		RefreshErrorHandlerFunc: func(string) func(context.Context, error) {
			return func(_ context.Context, err error) {
				log.Warn("cannot refresh the JWKS; keeping its last keys", "error", err)
			}
		},
	})
	if err != nil {
		return nil, fmt.Errorf("cannot load --jwks-url: %w", err)
	}
	return set.KeyfuncCtx, nil
}

// refusals are in words of our own, since the library's may quote the token.
var refusals = []struct {
	cause error
	text  string
}{
	{jwt.ErrTokenMalformed, "the token is not a well-formed JWT"},
	{jwt.ErrTokenExpired, "the token has expired"},
	{jwt.ErrTokenNotValidYet, "the token is not valid yet"},
	{jwt.ErrTokenInvalidIssuer, "the token is from another issuer"},
	{jwt.ErrTokenInvalidAudience, "the token is for another audience"},
	{jwt.ErrTokenRequiredClaimMissing, "the token lacks an expiry, or the issuer or audience that this gateway asks for"},
}

// Authenticate is for [bridge.Config].
func (v *Verifier) Authenticate(ctx context.Context, r *gateway.Request) (bridge.Grant, error) {
	if r.Token == "" {
		return bridge.Grant{}, errors.New("this gateway needs a token")
	}
	var claims Claims
	if _, err := v.parser.ParseWithClaims(r.Token, &claims, v.keys(ctx)); err != nil {
		for _, refusal := range refusals {
			if errors.Is(err, refusal.cause) {
				return bridge.Grant{}, errors.New(refusal.text)
			}
		}
		return bridge.Grant{}, errors.New("the token is not signed by a key that this gateway trusts")
	}
	room := r.Params["room"]
	switch {
	case room == "" && len(claims.Rooms) > 0:
		room = claims.Rooms[0]
	case claims.AnyRoom || slices.Contains(claims.Rooms, room):
	case room != "":
		return bridge.Grant{}, fmt.Errorf("the token does not allow the room %.128q", room)
	}
	if room == "" && !claims.AnyRoom && !v.roomless {
		return bridge.Grant{}, errors.New(`the token allows no room: it needs the claim "rooms" or "any_room"`)
	}
	return bridge.Grant{Identity: claims.Subject, Room: room}, nil
}
