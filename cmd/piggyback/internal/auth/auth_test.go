package auth

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/piggyback/piggyback/gateway"
)

const secret = "0123456789abcdef0123456789abcdef"

// sign makes a good token, but for changes. A nil value leaves a claim out.
func sign(t testing.TB, method jwt.SigningMethod, key any, kid string, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"sub": "ada", "iss": "login", "aud": "game", "rooms": []string{"a", "*"}, "exp": time.Now().Unix() + 60}
	for name, value := range changes {
		if claims[name] = value; value == nil {
			delete(claims, name)
		}
	}
	token := jwt.NewWithClaims(method, claims)
	token.Header["kid"] = kid
	text, err := token.SignedString(key)
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func verifier(t testing.TB, cfg Config) *Verifier {
	cfg.Logger = slog.New(slog.DiscardHandler)
	v, err := NewVerifier(t.Context(), cfg)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func want(t *testing.T, v *Verifier, token, room, result string) {
	t.Helper()
	grant, err := v.Authenticate(t.Context(), &gateway.Request{Token: token, Params: map[string]string{"room": room}})
	got := grant.Identity + " in " + grant.Room + "."
	if err != nil {
		got = err.Error()
	}
	if !strings.Contains(got, result) {
		t.Errorf("got %q, want %q", got, result)
	}
}

func TestSharedSecret(t *testing.T) {
	v := verifier(t, Config{Secret: secret, Issuer: "login", Audience: "game"})
	with := func(changes jwt.MapClaims) string {
		return sign(t, jwt.SigningMethodHS256, []byte(secret), "", changes)
	}
	want(t, v, with(nil), "", "ada in a.")
	want(t, v, with(nil), "*", "ada in *.")
	want(t, v, with(nil), "b", "does not allow")
	want(t, v, with(jwt.MapClaims{"rooms": "b"}), "b", "ada in b.")
	want(t, v, with(jwt.MapClaims{"any_room": true}), "b", "ada in b.")
	want(t, v, with(jwt.MapClaims{"rooms": nil}), "", "allows no room")
	want(t, v, with(jwt.MapClaims{"rooms": ""}), "", "allows no room")
	want(t, verifier(t, Config{Secret: secret, Roomless: true}), with(jwt.MapClaims{"rooms": nil}), "", "ada in .")

	want(t, v, "", "a", "needs a token")
	want(t, v, "a.b", "a", "well-formed")
	want(t, v, with(jwt.MapClaims{"exp": time.Now().Unix() - 1}), "a", "has expired")
	want(t, v, with(jwt.MapClaims{"exp": nil}), "a", "lacks an expiry")
	want(t, v, with(jwt.MapClaims{"nbf": time.Now().Unix() + 60}), "a", "not valid yet")
	want(t, v, with(jwt.MapClaims{"iss": "other"}), "a", "another issuer")
	want(t, v, with(jwt.MapClaims{"aud": "other"}), "a", "another audience")
	want(t, v, sign(t, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "", nil), "a", "not signed")
	want(t, v, sign(t, jwt.SigningMethodHS256, []byte("another"), "", nil), "a", "not signed")
	good := with(nil)
	want(t, v, good[:strings.LastIndex(good, ".")+1], "a", "not signed")
}

func TestKeySet(t *testing.T) {
	oldPublic, oldKey, _ := ed25519.GenerateKey(nil)
	newPublic, newKey, _ := ed25519.GenerateKey(nil)
	var fetches atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		kid, key := "old", oldPublic
		if fetches.Add(1) > 1 {
			kid, key = "new", newPublic
		}
		fmt.Fprintf(w, `{"keys":[{"kty":"OKP","crv":"Ed25519","kid":%q,"x":%q}]}`, kid, base64.RawURLEncoding.EncodeToString(key))
	}))
	defer server.Close()
	v := verifier(t, Config{JWKS: server.URL})
	want(t, v, sign(t, jwt.SigningMethodEdDSA, oldKey, "old", nil), "a", "ada in a.")
	want(t, v, sign(t, jwt.SigningMethodEdDSA, newKey, "old", nil), "a", "not signed")
	want(t, v, sign(t, jwt.SigningMethodHS256, []byte(oldPublic), "old", nil), "a", "not signed")
	want(t, v, sign(t, jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, "old", nil), "a", "not signed")
	want(t, v, sign(t, jwt.SigningMethodEdDSA, newKey, "new", nil), "a", "ada in a.")
	for i := range 20 {
		want(t, v, sign(t, jwt.SigningMethodEdDSA, newKey, fmt.Sprint(i), nil), "a", "not signed")
	}
	if fetches.Load() != 2 {
		t.Errorf("the set was fetched %d times", fetches.Load())
	}
}
