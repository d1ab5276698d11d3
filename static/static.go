// Package static holds the built browser client.
package static

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"net/http"
	"time"
)

//go:embed piggyback.js
var client []byte

// Handler serves piggyback.js, whatever the request's path, to pages of any
// origin. Browsers revalidate it, so an upgraded gateway never meets a stale
// client. It is safe for concurrent use.
func Handler() http.Handler {
	etag := fmt.Sprintf(`"%x"`, sha256.Sum256(client))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Type", "text/javascript; charset=utf-8")
		h.Set("Cache-Control", "no-cache")
		h.Set("ETag", etag)
		h.Set("Access-Control-Allow-Origin", "*")
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(client))
	})
}
