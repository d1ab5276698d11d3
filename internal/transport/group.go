package transport

import (
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/piggyback/piggyback/internal/protocol"
)

// Settings are what the sessions of a Group have in common.
type Settings struct {
	Protocol protocol.Config
	// Tick is zero for a manual tick.
	Tick time.Duration
	// ResumeTimeout is zero if a session ends with its connection.
	ResumeTimeout time.Duration
	// MessageRate and ByteRate bound what a peer sends in a second. Zero is no limit.
	MessageRate, ByteRate int
	// Overloaded is called, in one goroutine at a time, while the sessions'
	// backlogs together are above MaxBacklog. Zero is no limit.
	MaxBacklog int64
	Overloaded func()
	Logger     *slog.Logger
}

// Group is the clock, the tick and the backlog budget that sessions share. It
// runs no goroutine or timer while their buffers are empty.
type Group struct {
	Settings
	start   time.Time
	writers writers

	backlog  atomic.Int64
	shedding atomic.Bool

	ticking sync.Mutex // held for a whole tick; guards spare
	spare   []*Session

	mu      sync.Mutex
	waiting []*Session // those whose buffer some tick will make leave
	timer   *time.Timer
	armed   bool
}

// NewGroup starts a clock.
func NewGroup(s Settings) *Group { return &Group{Settings: s, start: time.Now()} }

// Now returns the milliseconds since the group began.
func (g *Group) Now() int64 { return time.Since(g.start).Milliseconds() }

// Unix converts the group's time to Unix milliseconds. Unlike the system's, these
// never step back.
func (g *Group) Unix(now int64) int64 { return g.start.UnixMilli() + now }

// Backlog returns the sum of the sessions' backlogs, each rounded down to backlogStep.
func (g *Group) Backlog() int64 { return g.backlog.Load() }

// Tick visits the sessions that have something waiting.
func (g *Group) Tick() {
	g.ticking.Lock()
	defer g.ticking.Unlock()
	g.mu.Lock()
	visit := g.waiting
	g.waiting, g.armed = g.spare, false
	g.mu.Unlock()
	now := g.Now()
	for _, s := range visit {
		s.tick(now)
	}
	clear(visit)
	g.spare = visit[:0]
}

func (g *Group) enlist(s *Session) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting = append(g.waiting, s)
	if g.armed || g.Settings.Tick == 0 {
		return
	}
	g.armed = true
	wait := g.Settings.Tick - time.Since(g.start)%g.Settings.Tick
	if g.timer == nil {
		g.timer = time.AfterFunc(wait, g.Tick)
	} else {
		g.timer.Reset(wait)
	}
}

// backlogStep keeps sessions with small backlogs off the shared counter.
const backlogStep = 4 << 10

func (g *Group) account(delta int) {
	g.backlog.Add(int64(delta))
	if delta > 0 {
		g.shed()
	}
}

func (g *Group) shed() {
	if g.MaxBacklog > 0 && g.backlog.Load() > g.MaxBacklog && g.shedding.CompareAndSwap(false, true) {
		go func() {
			g.Overloaded()
			g.shedding.Store(false)
			g.shed()
		}()
	}
}
