package interest_test

import (
	"testing"

	"github.com/piggyback/piggyback/gateway/interest"
	"github.com/piggyback/piggyback/internal/testnet"
	"github.com/piggyback/piggyback/session"
)

func TestAnNPCThatStoppedOffScreenIsInPlaceWhenThePlayerWalksOver(t *testing.T) {
	onBothPolicies(t, interest.Config{}, func(_ *testing.T, r *rig) {
		p, npc := r.watch(screen), r.spawn(1, at(0, 0))
		r.steps(1)
		r.move(npc, at(300, 0))
		r.steps(1)
		p.take()
		for x := 310.0; x <= 500; x += 10 {
			r.move(npc, at(x, 0))
			r.steps(1)
		}
		r.steps(100)
		p.wantSilence()

		for x := 10.0; x <= 400; x += 10 { // the last step brings it to the edge of the screen
			p.walkTo(at(x, 0))
			r.steps(1)
		}
		p.wantAt(1, at(500, 0))
	})
}

func TestTheFlagRule(t *testing.T) {
	run(t, interest.Config{Policy: interest.Flag}, func(t *testing.T, r *rig) {
		p, near, far := r.watch(screen), r.spawn(1, at(0, 0)), r.spawn(2, at(900, 0))
		r.steps(2)
		raises := func() uint64 { return p.Session().Stats().Flushes[session.CauseViewerMoved] }
		wantOne := func(priority session.Priority) {
			t.Helper()
			if got := p.take(); len(got) != 1 || got[0].Priority != priority {
				t.Fatalf("got %+v, want one message at %v", got, priority)
			}
		}
		p.take()

		// A move on the screen is High.
		r.move(near, at(1, 0))
		r.steps(1)
		wantOne(session.High)

		// One off it is None, and the same view again is no move.
		r.move(far, at(901, 0))
		p.walkTo(at(0, 0))
		r.steps(40)
		p.wantSilence()

		// A viewer who moves raises the buffer, though the mover is still far away.
		p.walkTo(at(1, 0))
		r.steps(1)
		wantOne(session.None)
		if raises() != 1 {
			t.Fatalf("%d flushes for a moved viewer, want 1", raises())
		}

		// That cleared the flag, so other None messages are left to wait.
		score := func() { must(t, p.Session().Send([]byte("score"), session.Options{Priority: session.None})) }
		score()
		p.walkTo(at(2, 0))
		r.steps(5)
		p.wantSilence()

		// Any other flush clears it too.
		r.move(far, at(902, 0))
		r.steps(1)
		p.Session().Flush()
		r.steps(1)
		p.wantAt(2, at(902, 0))
		p.take()
		score()
		p.walkTo(at(3, 0))
		r.steps(5)
		p.wantSilence()
	})
}

func TestNothingFreezesAtTheEdgeOfTheScreen(t *testing.T) {
	onBothPolicies(t, interest.Config{}, func(_ *testing.T, r *rig) {
		p, walker, doomed := r.watch(screen), r.spawn(1, at(99, 0)), r.spawn(2, at(99, 0))
		r.steps(1)
		r.move(walker, at(130, 0))
		r.steps(1)
		if r.Policy() == interest.Exact {
			p.wantGone(1)
		} else {
			p.wantAt(1, at(130, 0))
		}
		r.move(doomed, at(130, 0))
		doomed.Remove()
		r.steps(1)
		p.wantGone(2)
	})
}

func TestUnderFlagALostMoveOffTheScreenLeavesNoGhost(t *testing.T) {
	run(t, interest.Config{Policy: interest.Flag}, func(_ *testing.T, r *rig) {
		p, e := r.watch(screen), r.spawn(1, at(99, 0))
		r.steps(10)
		r.net.Set(testnet.Faults{Loss: 1})
		r.move(e, at(130, 0))
		r.steps(1)
		r.move(e, at(160, 0)) // None, and it takes the lost value's place
		r.steps(1)
		r.net.Set(testnet.Faults{})
		r.steps(40)
		p.wantAt(1, at(160, 0))
	})
}

func TestAnEntityOnTheBoundaryDoesNotFlap(t *testing.T) {
	for name, test := range map[string]struct{ hysteresis, sway float64 }{"default": {0, 3}, "set": {20, 19}} {
		t.Run(name, func(t *testing.T) {
			var enters, leaves int
			cfg := interest.Config{
				Margin: 10, Hysteresis: test.hysteresis,
				OnEnter: func(*interest.Viewer, *interest.Entity) { enters++ },
				OnLeave: func(*interest.Viewer, *interest.Entity) { leaves++ },
			}
			run(t, cfg, func(t *testing.T, r *rig) {
				p, e := r.watch(screen), r.spawn(1, at(111, 0))
				r.steps(1)
				p.wantGone(1)
				for i := range 40 {
					where := at(110+test.sway*float64(i%2*2-1), 0)
					r.move(e, where)
					r.steps(1)
					p.wantAt(1, where)
				}
				r.move(e, at(111+test.sway+1, 0))
				r.steps(1)
				p.wantGone(1)
				if enters != 1 || leaves != 1 {
					t.Errorf("it entered %d times and left %d, want once each", enters, leaves)
				}
			})
		})
	}
}

func TestExactSendsNotOneByteAboutHiddenOrDistantEntities(t *testing.T) {
	// A session's timing is the same in both runs, so any difference is a leak.
	received := func(crowd bool) (bytes uint64) {
		cfg := interest.Config{Margin: 10, Visible: func(_ *interest.Viewer, e *interest.Entity) bool { return e.ID() != 1 }}
		run(t, cfg, func(t *testing.T, r *rig) {
			p := r.watch(screen)
			for i := range 100 {
				if x := float64(i % 7); crowd {
					for id, where := range map[uint32]interest.Point{1: at(x, 0), 2: at(111+x, 0), 3: at(0, -5000)} {
						e := r.Entity(id)
						if e == nil {
							e = r.spawn(id, where)
						}
						r.move(e, where)
						must(t, e.Describe([]byte{byte(i)}))
						must(t, e.Send([]byte("bang"), session.Options{}))
						if i%10 == 9 {
							e.Remove()
						}
					}
				}
				r.steps(1)
			}
			p.Session().Flush()
			r.steps(1)
			p.wantSilence()
			bytes = p.client.Stats().BytesReceived
		})
		return bytes
	}
	if empty, crowded := received(false), received(true); empty != crowded {
		t.Errorf("the client got %d bytes in an empty world, and %d beside unseen entities", empty, crowded)
	}
}

func TestSwitchingPolicyAddsAndRemovesTheDistant(t *testing.T) {
	run(t, interest.Config{}, func(t *testing.T, r *rig) {
		p, far, _ := r.watch(screen), r.spawn(1, at(900, 0)), r.spawn(2, at(-900, 0))
		r.steps(1)
		must(t, r.SetPolicy(interest.Flag))
		r.steps(5)
		p.wantSilence()
		p.walkTo(at(1, 0))
		r.steps(1)
		p.wantAt(1, at(900, 0))
		r.Entity(2).Remove()
		r.move(far, at(950, 0))
		r.steps(1)

		// What Flag left waiting is all that there is to send.
		must(t, r.SetPolicy(interest.Exact))
		p.walkTo(at(950, 0))
		r.steps(1)
		p.wantAt(1, at(950, 0))
		p.wantGone(2)
	})
}
