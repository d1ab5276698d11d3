package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/session"
	"github.com/piggyback/piggyback/static"
)

// A gateway that echoes, and a Go client that talks to it.
func Example() {
	gw, err := gateway.New(gateway.Config{
		Authenticate: func(_ context.Context, r *gateway.Request) (string, error) {
			if r.Token != "open sesame" {
				return "", errors.New("wrong password")
			}
			return r.Params["name"], nil
		},
		OnMessage: func(s *gateway.Session, m session.Message) {
			_ = s.Send(fmt.Appendf(nil, "%s said %s", s.Identity(), m.Data), session.Options{})
			s.Close(session.CodeKicked, "one message is enough")
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	tcp, udp, err := gateway.Listen("127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- gw.Serve(ctx, tcp, udp) }()

	player, err := client.Connect(ctx, "http://"+tcp.Addr().String()+"/connect", client.Config{
		Token: "open sesame", Params: map[string]string{"name": "player 1"},
		OnMessage: func(_ *client.Session, m session.Message) { fmt.Println(string(m.Data)) },
		OnClose:   func(_ *client.Session, err error) { fmt.Println(err); stop() },
	})
	if err != nil {
		log.Fatal(err)
	}
	_ = player.Send([]byte("hello"), session.Options{})
	if err := <-served; err != nil {
		log.Fatal(err)
	}
	// Output:
	// player 1 said hello
	// session closed (kicked): one message is enough
}

// A gateway inside a server of your own.
func ExampleGateway_ServeUDP() {
	gw, err := gateway.New(gateway.Config{})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/play", gw)
	mux.Handle("/piggyback.js", static.Handler())
	go func() { log.Fatal(http.ListenAndServe("127.0.0.1:8080", mux)) }()

	udp, err := net.ListenPacket("udp", "127.0.0.1:4433")
	if err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := gw.ServeUDP(ctx, udp); err != nil {
		log.Print(err)
	}
}
