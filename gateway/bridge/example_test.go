package bridge_test

import (
	"context"
	"fmt"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/bridge"
	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/session"
)

// A relay with a login of its own. With Config.NATS, other gateways share its rooms.
func Example() {
	b, err := bridge.New(bridge.Config{
		Authenticate: func(_ context.Context, r *gateway.Request) (bridge.Grant, error) {
			return bridge.Grant{Identity: r.Params["name"], Room: "match 7"}, nil
		},
	})
	if err != nil {
		panic(err)
	}
	defer b.Close() // once Serve has returned
	tcp, udp, err := gateway.Listen("127.0.0.1:0")
	if err != nil {
		panic(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- b.Gateway().Serve(ctx, tcp, udp) }()

	entered, heard := make(chan session.Event), make(chan session.Message)
	join := func(name string) *client.Session {
		s, err := client.Connect(ctx, "http://"+tcp.Addr().String()+"/connect", client.Config{
			Params:    map[string]string{"name": name},
			OnMessage: func(_ *client.Session, m session.Message) { heard <- m },
			OnEvent: func(_ *client.Session, ev session.Event) {
				if ev.Type == session.EventSelf {
					entered <- ev
				}
			},
		})
		if err != nil {
			panic(err)
		}
		ev := <-entered
		fmt.Printf("%s is peer %d in %s\n", ev.Identity, ev.Peer, ev.Room)
		return s
	}
	red := join("red")
	join("blue")
	if err := red.Send([]byte("hello"), session.Options{}); err != nil {
		panic(err)
	}
	m := <-heard
	fmt.Printf("peer %d said %s\n", m.From, m.Data)

	stop()
	if err := <-served; err != nil {
		panic(err)
	}
	// Output:
	// red is peer 1 in match 7
	// blue is peer 2 in match 7
	// peer 1 said hello
}
