package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http/httptest"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/session"
)

// startEcho runs a gateway without UDP that wants a token, and returns each message.
func startEcho() *httptest.Server {
	gw, err := gateway.New(gateway.Config{
		Authenticate: func(_ context.Context, r *gateway.Request) (string, error) {
			if r.Token != "open sesame" {
				return "", errors.New("wrong password")
			}
			return "bot", nil
		},
		OnMessage: func(s *gateway.Session, m session.Message) { _ = s.Send(m.Data, m.Options()) },
	})
	if err != nil {
		log.Fatal(err)
	}
	return httptest.NewServer(gw)
}

// A bot that sends one message, reads the answer and leaves.
func Example() {
	server := startEcho()
	defer server.Close()

	answers := make(chan session.Message, 1)
	s, err := client.Connect(context.Background(), server.URL, client.Config{
		Token:     "open sesame",
		OnMessage: func(_ *client.Session, m session.Message) { answers <- m },
	})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println(s.Stats().Transport, s.FallbackReason())

	if err := s.Send([]byte("hello"), session.Options{Channel: 3}); err != nil {
		log.Print(err)
		return
	}
	m := <-answers
	fmt.Println(string(m.Data), m.Delivery, m.Channel)

	s.Close(session.CodeNormal, "")
	<-s.Context().Done()
	// Output:
	// websocket the gateway offers no WebTransport
	// hello ordered 3
}

// A refusal has a code for the program, and a reason for people.
func ExampleConnect_refused() {
	server := startEcho()
	defer server.Close()

	_, err := client.Connect(context.Background(), server.URL, client.Config{Token: "open barley"})
	if why, ok := errors.AsType[*session.CloseError](err); ok {
		fmt.Printf("%v: %s\n", why.Code, why.Reason)
	}
	// Output: unauthorized: wrong password
}

// A client that insists on a transport does not fall back.
func ExampleConfig_transport() {
	server := startEcho()
	defer server.Close()

	_, err := client.Connect(context.Background(), server.URL, client.Config{Transport: session.WebTransport})
	fmt.Println(err)
	// Output: session closed (unreachable): the gateway offers no WebTransport
}
