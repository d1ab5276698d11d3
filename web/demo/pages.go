package demo

import (
	"embed"
	"net"
	"net/http"
	"path"
)

//go:embed assets
var assets embed.FS

func addPages(mux *http.ServeMux, udp net.Addr) {
	// WebTransport is https, and may use another name for this host, so 'self' misses it.
	_, port, _ := net.SplitHostPort(udp.String())
	policy := "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
		"connect-src 'self' https://*:" + port + "; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
	serve := func(w http.ResponseWriter, r *http.Request, name string) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		http.ServeFileFS(w, r, assets, path.Join("assets", name))
	}
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "game.html") })
	mux.HandleFunc("GET /lab", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "lab.html") })
	mux.HandleFunc("GET /assets/{name}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, r.PathValue("name")) })
}
