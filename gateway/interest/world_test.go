package interest_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/piggyback/piggyback/gateway/client"
	"github.com/piggyback/piggyback/gateway/interest"
	"github.com/piggyback/piggyback/internal/testnet"
	"github.com/piggyback/piggyback/session"
)

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAKnownEntityCostsOneByteAndAnUnchangedOneNothing(t *testing.T) {
	run(t, interest.Config{}, func(t *testing.T, r *rig) {
		p, e := r.watch(screen), r.spawn(1, at(0, 0))
		r.steps(2)
		p.take()
		state := []byte("twelve bytes")
		must(t, e.Update(at(1, 1), state))
		clear(state)
		r.steps(1)
		if got := p.take(); len(got) != 1 || string(got[0].Data) != "\x00twelve bytes" {
			t.Fatalf("got %+v", got)
		}
		must(t, e.Update(at(2, 2), []byte("twelve bytes")))
		must(t, e.Describe([]byte("npc 1")))
		r.steps(5)
		p.wantSilence()
	})
}

func TestALateReceiptDoesNotVouchForAReusedID(t *testing.T) {
	run(t, interest.Config{}, func(t *testing.T, r *rig) {
		p := r.watch(screen)
		r.net.Set(testnet.Faults{Delay: 60 * time.Millisecond})
		r.spawn(1, at(0, 0))
		r.steps(2) // its ack is on the way
		r.Entity(1).Remove()
		e, err := r.Spawn(1, at(0, 0), []byte("heir"), nil)
		must(t, err)
		r.net.Set(testnet.Faults{Loss: 1})
		r.steps(2)
		r.net.Set(testnet.Faults{})
		r.move(e, at(5, 5))
		r.steps(20)
		if got := p.holds()[1]; got != (replica{"heir", "{5 5}"}) {
			t.Errorf("the client has %v", got)
		}
	})
}

func TestSendReachesThoseWhoSee(t *testing.T) {
	hidden := make(map[*interest.Viewer]bool)
	cfg := interest.Config{Visible: func(v *interest.Viewer, _ *interest.Entity) bool { return !hidden[v] }}
	onBothPolicies(t, cfg, func(t *testing.T, r *rig) {
		actor, near, blind, far := r.watch(screen), r.watch(screen), r.watch(screen), r.watch(interest.Around(at(900, 0), 9, 9))
		e := r.spawn(1, at(0, 0))
		r.steps(1)
		hidden[blind.Viewer] = true // since the last step
		must(t, e.Send([]byte("all"), session.Options{}))
		must(t, e.SendExcept(actor.Viewer, []byte("others"), session.Options{}))
		r.move(e, at(5000, 0))
		must(t, e.Send([]byte("from afar"), session.Options{}))
		r.move(e, at(0, 0))
		e.Remove()
		must(t, e.Send([]byte("last words"), session.Options{}))
		r.steps(1)
		must(t, e.Send([]byte("too late"), session.Options{}))
		r.steps(1)
		for p, want := range map[*player]string{actor: "all,last words", near: "all,others,last words", blind: "", far: ""} {
			var got []string
			for _, m := range p.take() {
				if m.Delivery == session.Ordered {
					got = append(got, string(m.Data))
				}
			}
			if strings.Join(got, ",") != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
		wantError(t, e.Send(nil, session.Options{Channel: 32}), session.ErrOptions)
		wantError(t, e.Send(nil, session.Options{Delivery: session.Latest, Channel: channel}), session.ErrOptions)
	})
}

func TestHooksPairUpAndMayChangeTheWorld(t *testing.T) {
	var log []string
	cfg := interest.Config{
		OnEnter: func(v *interest.Viewer, e *interest.Entity) {
			log = append(log, fmt.Sprint("enter ", e.ID()))
			switch e.Data {
			case "coin":
				e.Remove()
			case "door":
				v.Close()
			}
		},
		OnLeave: func(_ *interest.Viewer, e *interest.Entity) { log = append(log, fmt.Sprint("leave ", e.ID())) },
	}
	run(t, cfg, func(t *testing.T, r *rig) {
		p := r.watch(screen)
		r.spawn(1, at(0, 0)).Data = "coin"
		r.steps(2)
		r.spawn(2, at(0, 0)).Data = "door"
		r.steps(1)
		r.Entity(2).Data = nil
		_, err := r.Watch(p.Session(), screen)
		must(t, err)
		r.steps(1)
		p.client.Close(session.CodeNormal, "")
		r.steps(5)
		if want := []string{"enter 1", "leave 1", "enter 2", "leave 2", "enter 2", "leave 2"}; !slices.Equal(log, want) {
			t.Errorf("got %v, want %v", log, want)
		}
	})
}

func TestASessionMovesToAnotherWorldOnTheSameChannel(t *testing.T) {
	run(t, interest.Config{}, func(t *testing.T, r *rig) {
		p, _, _ := r.watch(screen), r.spawn(1, at(0, 0)), r.spawn(2, at(0, 0))
		r.steps(2)
		cave, err := interest.New(interest.Config{Channel: channel})
		must(t, err)
		_, err = cave.Spawn(1, at(0, 0), []byte("bat"), []byte("asleep"))
		must(t, err)
		p.Close()
		_, err = cave.Watch(p.Session(), screen)
		must(t, err)
		cave.Step()
		r.steps(2)
		if got := p.holds(); len(got) != 1 || got[1] != (replica{"bat", "asleep"}) {
			t.Errorf("the client has %v", got)
		}
	})
}

func TestBadArgumentsAreRefusedAndChangeNothing(t *testing.T) {
	run(t, interest.Config{}, func(t *testing.T, r *rig) {
		p, e := r.watch(screen), r.spawn(1, at(0, 0))
		other := r.watch(screen)
		other.Close()
		for _, x := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
			for _, bad := range []interest.Point{at(x, 0), at(0, x)} {
				_, err := r.Spawn(2, bad, nil, nil)
				wantError(t, err, interest.ErrCoordinates)
				wantError(t, e.Update(bad, nil), interest.ErrCoordinates)
				wantError(t, p.SetView(interest.Rect{Min: bad}), interest.ErrCoordinates)
				_, err = r.Watch(other.Session(), interest.Rect{Max: bad})
				wantError(t, err, interest.ErrCoordinates)
			}
		}
		wantError(t, p.SetView(interest.Around(at(0, 0), -1, 1)), interest.ErrCoordinates)
		huge := make([]byte, interest.MaxSize+1)
		wantError(t, e.Update(at(900, 0), huge), session.ErrTooLarge)
		wantError(t, e.Describe(huge), session.ErrTooLarge)
		_, err := r.Spawn(1, at(0, 0), nil, nil)
		wantError(t, err, interest.ErrExists)
		_, err = r.Watch(p.Session(), screen)
		wantError(t, err, interest.ErrExists)
		r.steps(1)
		if got := p.holds(); len(got) != 1 || got[1] != (replica{"npc 1", "{0 0}"}) || p.View() != screen {
			t.Errorf("the client has %v, and the view is %v", got, p.View())
		}

		// A stale handle cannot touch the heir to its id.
		e.Remove()
		heir := r.spawn(1, at(1, 1))
		e.Remove()
		wantError(t, e.Update(at(0, 0), nil), interest.ErrRemoved)
		wantError(t, e.Describe(nil), interest.ErrRemoved)
		if r.Entity(1) != heir {
			t.Error("the heir is gone")
		}
	})
}

func TestABadConfigIsNamed(t *testing.T) {
	for name, cfg := range map[string]interest.Config{
		"Channel": {Channel: 32}, "Margin": {Margin: -1}, "Hysteresis": {Hysteresis: math.NaN()},
		"CellSize": {CellSize: math.Inf(1)}, "policy": {Policy: 2},
	} {
		if _, err := interest.New(cfg); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("a bad %s gave %v", name, err)
		}
	}
}

func TestHugeViewsAndCoordinatesWork(t *testing.T) {
	const most = math.MaxFloat64
	for _, cellSize := range []float64{math.SmallestNonzeroFloat64, 1, most} {
		run(t, interest.Config{CellSize: cellSize, Margin: 1}, func(t *testing.T, r *rig) {
			all := r.watch(interest.Rect{Min: at(-most, -most), Max: at(most, most)})
			corner := r.watch(interest.Around(at(most, -most), 0, 0))
			for id, where := range []interest.Point{at(most, -most), at(-most, most), at(1e18, -1e18), at(0, 0)} {
				r.spawn(uint32(id), where)
			}
			r.steps(1)
			if len(all.holds()) != 4 || len(corner.holds()) != 1 {
				t.Errorf("with cells of %v the clients have %v and %v", cellSize, all.holds(), corner.holds())
			}
		})
	}
}

func TestTheLargestEntityArrives(t *testing.T) {
	run(t, interest.Config{}, func(t *testing.T, r *rig) {
		p, full := r.watch(screen), bytes.Repeat([]byte("x"), interest.MaxSize)
		e, err := r.Spawn(1, at(0, 0), full, full)
		must(t, err)
		r.steps(1)
		r.move(e, at(1, 1))
		r.steps(40)
		if got := p.holds()[1]; got != (replica{string(full), "{1 1}"}) {
			t.Errorf("the client has %d and %d bytes", len(got.description), len(got.state))
		}
	})
}

func TestAClientThatCannotTakeItsViewIsClosedAlone(t *testing.T) {
	for code, tuning := range map[session.Code]session.Tuning{
		session.CodeTooManyKeys: {MaxKeys: 1}, session.CodeTooLarge: {MaxMessage: 1024},
	} {
		run(t, interest.Config{}, func(t *testing.T, r *rig) {
			small, other := r.watchWith(client.Config{Tuning: tuning}, screen), r.watch(screen)
			r.spawn(1, at(0, 0))
			must(t, r.spawn(2, at(0, 0)).Describe(make([]byte, 2000)))
			r.steps(10)
			if why, _ := errors.AsType[*session.CloseError](context.Cause(small.client.Context())); why == nil || why.Code != code {
				t.Errorf("closed for %v, want %v", why, code)
			}
			other.wantAt(2, at(0, 0))
		})
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"", "\x00", "\x00state", "\x01\x00\x00", "\x01\x02\x00abstate", "\x01\xff\xffa", "\x01\x00", "\x02"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		description, state, err := interest.Decode(data)
		if err != nil {
			return
		}
		header := []byte{0}
		if description != nil {
			header = []byte{1, byte(len(description)), byte(len(description) >> 8)}
		}
		if !bytes.Equal(slices.Concat(header, description, state), data) {
			t.Errorf("%q gave %q and %q", data, description, state)
		}
	})
}
