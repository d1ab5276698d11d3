package demo

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/piggyback/piggyback/gateway"
	"github.com/piggyback/piggyback/gateway/interest"
	"github.com/piggyback/piggyback/session"
)

const (
	maxName    = 32  // characters
	maxChat    = 200 // characters
	maxControl = 100 // bytes
)

var (
	policies   = map[string]interest.Policy{"exact": interest.Exact, "flag": interest.Flag}
	errTooFast = errors.New("too many messages at once; wait a moment")
)

// receive trusts nothing in m. What it cannot use it answers with the reason.
func (g *game) receive(s *gateway.Session, m session.Message) {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := g.players[s]
	var err error
	switch channelOf(m.Options()) {
	case channelOf(inputRoute):
		err = g.input(p, m.Data)
	case channelOf(chatRoute):
		err = g.chat(p, string(m.Data))
	case channelOf(controlRoute):
		err = g.control(p, m.Data)
	default:
		err = fmt.Errorf("the game takes nothing on %v channel %d", m.Delivery, m.Channel)
	}
	if err != nil {
		_ = s.Send(toJSON(notice{Type: "refused", Text: err.Error()}), controlRoute)
	}
}

func (g *game) input(p *player, data []byte) error {
	if len(data) != 3 {
		return fmt.Errorf("an input has 3 bytes, not %d", len(data))
	}
	// Only the direction counts, so no input makes a player faster.
	switch x, y := float64(int8(data[1])), float64(int8(data[2])); {
	case data[0] == inputMove:
		p.steer(unit(x, y))
	case data[0] == inputFire && (x != 0 || y != 0):
		g.fire(p, unit(x, y), time.Now())
	case data[0] == inputView && x > 0 && y > 0:
		p.width, p.height = min(x*viewUnit, maxView), min(y*viewUnit, maxView)
	default:
		return fmt.Errorf("there is no input %v", data)
	}
	return nil
}

func (g *game) chat(p *player, text string) error {
	if err := checkText("a chat line", text, maxChat); err != nil {
		return err
	}
	if !p.allowance.Allow() {
		return errTooFast
	}
	_ = g.everyone.Send(toJSON(chatLine{p.Name, text}), chatRoute)
	return nil
}

func (g *game) control(p *player, data []byte) error {
	wanted := g.settings
	if len(data) > maxControl || json.Unmarshal(data, &wanted) != nil {
		return errors.New(`a control is JSON such as {"policy":"flag","bots":20}`)
	}
	if !p.allowance.Allow() {
		return errTooFast
	}
	return g.apply(wanted)
}

func (g *game) apply(wanted settings) error {
	policy, known := policies[wanted.Policy]
	if !known {
		return fmt.Errorf(`the policy is "exact" or "flag", not %q`, wanted.Policy)
	}
	if wanted.Bots < 0 || wanted.Bots > MaxBots {
		return fmt.Errorf("the number of bots is 0 to %d, not %d", MaxBots, wanted.Bots)
	}
	g.settings = wanted
	g.bots.want(wanted.Bots)
	_ = g.everyone.Send(toJSON(wanted), settingsRoute)
	return g.world.SetPolicy(policy)
}

func checkText(what, text string, limit int) error {
	if len(text) > limit*utf8.UTFMax || utf8.RuneCountInString(text) > limit || strings.TrimSpace(text) == "" {
		return fmt.Errorf("%s has 1 to %d characters", what, limit)
	}
	if !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Errorf("%s is one line of UTF-8 text", what)
	}
	return nil
}
