package session

import "time"

// Message is a received message.
type Message struct {
	// Data is the receiver's to keep and to change.
	Data []byte
	// Priority is the priority with which it left the sender's buffer.
	Priority Priority
	Delivery Delivery
	Channel  int
	// Key and Removed are set on Latest messages only.
	Key     uint32
	Removed bool
	// From is the author's peer number if a gateway relayed it, and otherwise 0.
	From uint32
	// SentAt is when the sender called Send, on the gateway's clock, to within
	// 4 ms. Waiting in the buffer and resending do not change it.
	SentAt time.Time
}

// Options returns the options that send m on as it came: with its priority,
// delivery, channel, key and removal.
func (m Message) Options() Options {
	return Options{Priority: m.Priority, Delivery: m.Delivery, Channel: m.Channel, Key: m.Key, Remove: m.Removed}
}

// Event is news from a gateway that is no message of the game's, such as a
// relay's word that a peer has joined. Events arrive exactly once and in order
// among themselves, but in no fixed order with messages.
type Event struct {
	Type EventType `json:"type"`
	// Peer is the number that this peer's messages carry in From.
	Peer     uint32 `json:"peer,omitempty"`
	Identity string `json:"identity,omitempty"`
	Room     string `json:"room,omitempty"`
	Reason   string `json:"reason,omitempty"`
}

// EventType says what an [Event] reports. Ignore types that you do not know.
type EventType string

// The event types.
const (
	EventSelf  EventType = "self"  // this session has entered Room, where others know it as Peer
	EventJoin  EventType = "join"  // Peer is in Room
	EventLeave EventType = "leave" // Peer has left Room
	EventGap   EventType = "gap"   // reliable traffic was lost beyond the gateway; Reason says where
)
