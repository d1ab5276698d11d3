package demo

import (
	"encoding/binary"
	"encoding/json"
	"math"

	"github.com/piggyback/piggyback/gateway/interest"
	"github.com/piggyback/piggyback/session"
)

// How each kind of message travels. src/wire.ts is the browser's side of this file.
var (
	// Chat can wait a second for a ride, and no lost input holds it up.
	chatRoute = session.Options{Priority: session.Low, Delivery: session.Ordered, Channel: 0}
	// Moving and firing share a channel, so a shot never overtakes the turn before it.
	inputRoute = session.Options{Delivery: session.Ordered, Channel: 1}
	// Controls go up and notices come down, as JSON.
	controlRoute = session.Options{Delivery: session.Ordered, Channel: 2}
	// An old count must not follow a newer one.
	ammoRoute = session.Options{Delivery: session.Sequenced, Channel: 0}
	// A shot is only drawn. What it did arrives in the state of whoever it hit.
	shotRoute = session.Options{Delivery: session.Unreliable}
	// Package interest sends these, keyed by actor.
	positionRoute = session.Options{Delivery: session.Latest, Channel: 0}
	// Scores, keyed by player, are not worth a packet of their own.
	scoreRoute    = session.Options{Priority: session.None, Delivery: session.Latest, Channel: 1}
	settingsRoute = session.Options{Delivery: session.Latest, Channel: 2}
)

type channel struct {
	delivery session.Delivery
	number   int
}

func channelOf(o session.Options) channel { return channel{o.Delivery, o.Channel} }

// channelNames label the game's traffic on the dashboard.
var channelNames = map[channel]string{
	channelOf(chatRoute):     "chat",
	channelOf(inputRoute):    "movement and firing",
	channelOf(controlRoute):  "controls and notices",
	channelOf(ammoRoute):     "ammunition",
	channelOf(shotRoute):     "shots",
	channelOf(positionRoute): "positions",
	channelOf(scoreRoute):    "scores",
	channelOf(settingsRoute): "settings",

	{session.ReliableSequenced, ammoRoute.Channel}: "ammunition",
}

// An input is one of these bytes, then two signed ones.
const (
	inputMove = iota // a direction, or 0, 0 to stand
	inputFire        // a direction
	inputView        // the screen's width and height, in viewUnit
)

const viewUnit = 16

// description is what rarely changes about an actor.
type description struct {
	Name string `json:"name"`
	Kind string `json:"kind"` // "player", "bot" or "drone"
}

// state is what changes together about an actor, so it shares one key.
type state struct {
	at      interest.Point
	heading float64
	health  int
	armed   bool // it has fired lately
}

const stateSize = 7

func (s state) appendTo(b []byte) []byte {
	var armed byte
	if s.armed {
		armed = 1
	}
	return append(appendPoint(b, s.at), byte(int(math.Round(s.heading/math.Pi*128))), byte(s.health), armed)
}

func parseState(b [stateSize]byte) state {
	return state{
		at:      interest.Point{X: float64(binary.LittleEndian.Uint16(b[:])) / 8, Y: float64(binary.LittleEndian.Uint16(b[2:])) / 8},
		heading: float64(b[4]) / 128 * math.Pi, health: int(b[5]), armed: b[6] != 0,
	}
}

// appendPoint writes a place on the map in eighths of a unit.
func appendPoint(b []byte, p interest.Point) []byte {
	return binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(b, uint16(p.X*8)), uint16(p.Y*8))
}

type chatLine struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

type score struct {
	Name   string `json:"name"`
	Points int    `json:"points"`
}

// settings are shared by all players. A control sets the fields that it has.
type settings struct {
	Policy string `json:"policy"`
	Bots   int    `json:"bots"`
}

type notice struct {
	Type string `json:"type"`           // "welcome", "death" or "refused"
	ID   uint32 `json:"id,omitempty"`   // who is welcome, or dead
	Text string `json:"text,omitempty"` // the player's name, the killer's, or the reason
}

func toJSON[T description | chatLine | score | settings | notice](v T) []byte {
	data, _ := json.Marshal(v) // these types cannot fail
	return data
}
