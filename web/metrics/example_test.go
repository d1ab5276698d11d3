package metrics_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/web/metrics"
)

func ExampleHandler() {
	mux := http.NewServeMux()
	gw, err := gateway.New(gateway.Config{Handler: mux})
	if err != nil {
		log.Fatal(err)
	}
	mux.Handle("GET /metrics", metrics.Handler(gw))

	scrape(mux, "piggyback_sessions{")
	// Output:
	// piggyback_sessions{transport="websocket"} 0
	// piggyback_sessions{transport="webtransport"} 0
}

// Two gateways share a registry, and a label tells them apart.
func ExampleNewCollector() {
	registry := prometheus.NewRegistry()
	for _, zone := range []string{"forest", "town"} {
		gw, err := gateway.New(gateway.Config{})
		if err != nil {
			log.Fatal(err)
		}
		prometheus.WrapRegistererWith(prometheus.Labels{"zone": zone}, registry).MustRegister(metrics.NewCollector(gw))
	}

	scrape(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), "piggyback_backlog_bytes")
	// Output:
	// piggyback_backlog_bytes{zone="forest"} 0
	// piggyback_backlog_bytes{zone="town"} 0
}

// scrape prints the series that start with prefix.
func scrape(h http.Handler, prefix string) {
	response := httptest.NewRecorder()
	h.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for line := range strings.Lines(response.Body.String()) {
		if strings.HasPrefix(line, prefix) {
			fmt.Print(line)
		}
	}
}
