package contender

import (
	"context"
	"log"
	"net/http"
	"strconv"

	"github.com/coder/websocket"
)

func serveBareWebSocket(setup Setup) (Server, error) {
	b := newBare(setup)
	accept := func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		// The library needs a reader, to answer pings and closes.
		go func() { _, _, _ = conn.Reader(context.Background()) }()
		b.join(r, func(buffer []byte) error { return conn.Write(context.Background(), websocket.MessageBinary, buffer) })
	}
	go func() { log.Fatal(http.Serve(setup.TCP, http.HandlerFunc(accept))) }()
	return b, nil
}

func dialBareWebSocket(ctx context.Context, addr string, room int, receive func([]byte)) (Client, error) {
	conn, err := dialWebSocket(ctx, "ws://"+addr+"/?"+strconv.Itoa(room))
	if err != nil {
		return nil, err
	}
	return readWebSocket(conn, func(buffer []byte) { splitBare(buffer, receive) }), nil
}

func dialWebSocket(ctx context.Context, url string, subprotocols ...string) (*websocket.Conn, error) {
	conn, _, err := websocket.Dial(ctx, url, &websocket.DialOptions{Subprotocols: subprotocols}) //nolint:bodyclose // Dial does
	if err == nil {
		conn.SetReadLimit(-1)
	}
	return conn, err
}

// readWebSocket reads in the background. An early end shows as missing messages.
func readWebSocket(conn *websocket.Conn, receive func([]byte)) Client {
	count := new(byteCount)
	go func() {
		for {
			_, message, err := conn.Read(context.Background())
			if err != nil {
				return
			}
			count.Add(uint64(len(message)))
			receive(message)
		}
	}()
	return count
}
