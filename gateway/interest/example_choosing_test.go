package interest_test

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/interest"
	"github.com/piggyback/piggyback/session"
)

// These are the examples of docs/choosing.md.

func show(inbox <-chan session.Message, n int) {
	for range n {
		m := <-inbox
		fmt.Printf("%v %v: %s\n", m.Priority, m.Delivery, m.Data)
	}
}

func Example_routes() {
	gw, join, stop := startGateway()
	defer stop()
	s, inbox := join()

	var (
		chat  = session.Options{Priority: session.Low, Channel: 0}
		items = session.Options{Priority: session.Medium, Channel: 2}
		ammo  = session.Options{Delivery: session.ReliableSequenced, Channel: 0}
	)
	check(s.Send([]byte("good game"), chat))  // would wait a second
	check(s.Send([]byte("+1 potion"), items)) // would wait 250 ms
	check(s.Send([]byte("7 rounds"), ammo))   // High, so all three leave at this tick
	gw.Tick()

	show(inbox, 3)
	// Unordered output:
	// low ordered: good game
	// medium ordered: +1 potion
	// high reliable-sequenced: 7 rounds
}

func Example_fromTheAction() {
	gw, join, stop := startGateway()
	defer stop()
	opener, openerInbox := join()
	other, otherInbox := join()
	room := gw.NewRoom(gateway.RoomConfig{})
	check(room.Join(opener))
	check(room.Join(other))

	// by is the session that asked and has drawn it already, or nil if the server acted.
	openDoor := func(name string, by *gateway.Session) error {
		return room.SendExcept(by, []byte("open "+name), session.Options{Channel: 3})
	}
	check(openDoor("cellar", opener)) // the other player is told, and this one gets no echo
	check(openDoor("gate", nil))      // both are told

	gw.Tick()
	show(openerInbox, 1)
	show(otherInbox, 2)
	// Output:
	// high ordered: open gate
	// high ordered: open cellar
	// high ordered: open gate
}

func Example_fromAMonitor() {
	gw, join, stop := startGateway()
	defer stop()
	s, inbox := join()

	death := session.Monitor[int]{
		When: func(health int) bool { return health <= 0 },
		Send: func(int) error { return s.Send([]byte("you died"), session.Options{Channel: 3}) },
	}
	for _, health := range []int{40, 0, -10, -10} { // one poll in each step
		check(death.Poll(time.Now(), health)) // sends once
	}
	death.Reset() // at the respawn

	check(s.Send([]byte("welcome back"), session.Options{Channel: 3}))
	gw.Tick()
	show(inbox, 2)
	// Output:
	// high ordered: you died
	// high ordered: welcome back
}

func Example_oneKey() {
	gw, join, stop := startGateway()
	defer stop()
	s, inbox := join()

	type loadout struct {
		Weapon string
		Rounds int
	}
	data, err := json.Marshal(loadout{Weapon: "launcher", Rounds: 2})
	check(err)
	check(s.Send(data, session.Options{Delivery: session.Latest, Channel: 1, Key: 7}))

	gw.Tick()
	show(inbox, 1)
	// Output: high latest: {"Weapon":"launcher","Rounds":2}
}

func Example_shot() {
	gw, join, stop := startGateway()
	defer stop()
	s, inbox := join()
	world, err := interest.New(interest.Config{})
	check(err)
	_, err = world.Watch(s, interest.Around(interest.Point{}, 1280, 720))
	check(err)
	shooter, err := world.Spawn(7, interest.Point{X: 120, Y: 40}, nil, nil)
	check(err)
	world.Step()
	gw.Tick()
	<-inbox

	type shot struct {
		Shooter  uint32
		From, To interest.Point
	}
	data, err := json.Marshal(shot{shooter.ID(), shooter.Position(), interest.Point{X: 500, Y: 40}})
	check(err)
	check(shooter.Send(data, session.Options{Delivery: session.Unreliable}))

	gw.Tick()
	show(inbox, 1)
	// Output: high unreliable: {"Shooter":7,"From":{"X":120,"Y":40},"To":{"X":500,"Y":40}}
}
