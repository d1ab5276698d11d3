package trial

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const (
	roleServer  = "server"
	roleClients = "clients"
)

// order tells a process what it is. Its Work follows.
type order struct {
	Role, Kind, Addr    string
	Congestion, Profile string
}

// peer is the other end of a process's standard streams.
type peer struct {
	name string
	in   *json.Decoder
	out  io.WriteCloser
}

func (p peer) send(v any) error { return json.NewEncoder(p.out).Encode(v) }

func (p peer) receive(v any) error {
	if v == nil {
		v = new(any)
	}
	if err := p.in.Decode(v); err != nil {
		return fmt.Errorf("the %s process failed or ran out of time: %w", p.name, err)
	}
	return nil
}

type process struct {
	peer
	cmd *exec.Cmd
}

// start returns once the process has given its first answer.
func start(ctx context.Context, launch func(*exec.Cmd) error, o order, work Work, answer any) (*process, error) {
	cmd := exec.CommandContext(ctx, "/proc/self/exe", childArgument)
	cmd.Stderr = os.Stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := launch(cmd); err != nil {
		return nil, err
	}
	p := &process{peer{o.Role, json.NewDecoder(stdout), stdin}, cmd}
	o.Kind = kindOf(work)
	if err := errors.Join(p.send(o), p.send(work), p.receive(answer)); err != nil {
		p.stop()
		return nil, err
	}
	return p, nil
}

// stop closes the process's input, which ends it.
func (p *process) stop() {
	_ = p.out.Close()
	defer time.AfterFunc(3*time.Second, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.cmd.Wait() // it has said why, if it failed
}

func kindOf(w Work) string { return fmt.Sprintf("%T", w) }

// startPinned starts a process on the first core that this one may use, or on all the others.
func startPinned(first bool) func(*exec.Cmd) error {
	return func(cmd *exec.Cmd) error {
		runtime.LockOSThread() // a process inherits the cores of the thread that starts it
		defer runtime.UnlockOSThread()
		var all unix.CPUSet
		if err := unix.SchedGetaffinity(0, &all); err != nil || all.Count() < 2 {
			return errors.Join(errors.New("this workload needs two cores"), err)
		}
		core, cores := 0, all
		for !all.IsSet(core) {
			core++
		}
		if cores.Clear(core); first {
			cores.Zero()
			cores.Set(core)
		}
		return errors.Join(unix.SchedSetaffinity(0, &cores), cmd.Start(), unix.SchedSetaffinity(0, &all))
	}
}
