package demo

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/piggyback/piggyback/gateway/interest"
)

const (
	playerSpeed = 280 // units a second
	droneSpeed  = 90
	fullHealth  = 4
	hitRadius   = 26
	shotRange   = 520
	respawnTime = 3 * time.Second
)

// actor is a body on the map: a player's, a bot's, or a drone, which the server steers.
type actor struct {
	description
	state
	entity    *interest.Entity
	direction interest.Point // of length 1, or 0 when it stands
	killer    string
	diedAt    time.Time
}

func (a *actor) step(now time.Time) error {
	speed := float64(playerSpeed)
	if a.Kind == "drone" {
		speed = droneSpeed
	}
	if a.health > 0 {
		a.at = advance(a.at, a.direction, speed*stepTime.Seconds())
	} else if now.Sub(a.diedAt) >= respawnTime {
		a.revive()
	}
	var buffer [stateSize]byte
	return a.entity.Update(a.at, a.appendTo(buffer[:0])) // sends nothing if nothing changed
}

// revive starts people near the middle, where they find each other.
func (a *actor) revive() {
	spread := float64(mapSize)
	if a.Kind == "player" {
		spread = 240
	}
	a.at = interest.Point{X: mapSize/2 + (rand.Float64()-0.5)*spread, Y: mapSize/2 + (rand.Float64()-0.5)*spread}
	if a.health = fullHealth; a.Kind == "drone" {
		a.health = 1
	}
}

func (a *actor) steer(direction interest.Point) {
	if a.direction = direction; direction != (interest.Point{}) {
		a.heading = math.Atan2(direction.Y, direction.X)
	}
}

// wander makes a standing actor walk, and a walking one stand.
func (a *actor) wander() {
	if a.direction == (interest.Point{}) {
		a.steer(unit(rand.NormFloat64(), rand.NormFloat64()))
	} else {
		a.steer(interest.Point{})
	}
}

// distanceAlong reports whether a ray crosses the actor, and how far along.
func (a *actor) distanceAlong(from, direction interest.Point) (distance float64, crossed bool) {
	x, y := a.at.X-from.X, a.at.Y-from.Y
	distance = x*direction.X + y*direction.Y
	return distance, distance >= 0 && math.Abs(x*direction.Y-y*direction.X) <= hitRadius
}

// hit knows nothing of the network: a monitor reports the death.
func (a *actor) hit(by string, now time.Time) (killed bool) {
	if a.health--; a.health == 0 {
		a.killer, a.diedAt = by, now
	}
	return a.health == 0
}

func (a *actor) worth() int {
	if a.Kind == "drone" {
		return 1
	}
	return 5
}

// unit scales a vector to length 1, unless it is 0.
func unit(x, y float64) interest.Point {
	length := math.Hypot(x, y)
	if length == 0 {
		return interest.Point{}
	}
	return interest.Point{X: x / length, Y: y / length}
}

// advance stays on the map.
func advance(p, direction interest.Point, distance float64) interest.Point {
	return interest.Point{
		X: min(max(p.X+direction.X*distance, 0), mapSize),
		Y: min(max(p.Y+direction.Y*distance, 0), mapSize),
	}
}
