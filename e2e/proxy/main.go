// Command proxy is a gateway for the test that puts nginx in front of it.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/netip"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/session"
	"github.com/piggyback/piggyback/web/dashboard"
)

func main() {
	withUDP := flag.Bool("udp", false, "offer WebTransport")
	flag.Parse()
	mux := http.NewServeMux()
	gw, err := gateway.New(gateway.Config{
		OnMessage:      func(s *gateway.Session, _ session.Message) { _ = s.Send([]byte(s.Addr().String()), session.Options{}) },
		TrustedProxies: []netip.Prefix{netip.MustParsePrefix("127.0.0.2/32")},
		Limits:         gateway.Limits{SessionsPerAddress: 1},
		Handler:        mux,
	})
	if err != nil {
		log.Fatal(err)
	}
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html><title>game</title>") })
	mux.HandleFunc("/neighbour", neighbour)
	board := dashboard.New(gw, dashboard.Config{})
	mux.Handle("/dashboard", board)
	mux.Handle("/dashboard/", board)

	tcp, udp, err := gateway.Listen("127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	if !*withUDP {
		_, udp = udp.Close(), nil
	}
	fmt.Printf("http://%s/\n", tcp.Addr())
	log.Fatal(gw.Serve(context.Background(), tcp, udp))
}

// neighbour connects through the proxy from another address, which a browser cannot.
func neighbour(w http.ResponseWriter, r *http.Request) {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 3)}}
	_, err := client.Connect(r.Context(), "http://"+r.Host+"/connect", client.Config{Transport: session.WebSocket, Dial: dialer.DialContext})
	fmt.Fprint(w, err)
}
