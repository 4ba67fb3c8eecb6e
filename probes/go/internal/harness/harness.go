// Package harness is the probe's end of the control socket: one JSON object a line.
package harness

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// ErrGone means that the socket has closed, after which a probe exits at once.
var ErrGone = errors.New("the harness is gone")

var mark = []byte(`"mark"`)

// Command is a line from the harness. Only "start" has times.
type Command struct {
	Name  string `json:"command"`
	Start int64  `json:"start_ns"`
	Stop  int64  `json:"stop_ns"`
}

// Channel may have one goroutine that sends and one that reads.
type Channel struct {
	lines  *bufio.Reader
	events *json.Encoder
	onMark func()
}

// New calls onMark for each mark that comes while a command is expected.
func New(socket io.ReadWriter, onMark func()) *Channel {
	return &Channel{bufio.NewReader(socket), json.NewEncoder(socket), onMark}
}

// Waiting lists the endpoints that have yet to match.
func (c *Channel) Waiting(unmatched []string) error {
	return c.send(map[string]any{"event": "waiting", "unmatched": unmatched})
}

// Ready says that all have matched.
func (c *Channel) Ready(evidence map[string]string) error {
	return c.send(map[string]any{"event": "ready", "evidence": evidence})
}

// Done says that the probe has stopped spinning.
func (c *Channel) Done() error { return c.send(map[string]any{"event": "done"}) }

func (c *Channel) send(event map[string]any) error {
	if c.events.Encode(event) != nil {
		return ErrGone
	}
	return nil
}

// Expect waits for the command of that name.
func (c *Channel) Expect(name string) (Command, error) {
	for {
		line, err := c.lines.ReadSlice('\n')
		if err != nil {
			return Command{}, ErrGone
		}
		// A mark is not decoded, which would add to the allocations that it is there to count.
		if bytes.Contains(line, mark) {
			c.onMark()
			continue
		}
		var command Command
		if json.Unmarshal(line, &command) != nil || command.Name != name {
			return Command{}, fmt.Errorf("expected the command '%s', got %s", name, line)
		}
		return command, nil
	}
}
