package harness

import (
	"bytes"
	"errors"
	"strings"
	"testing"
)

const markLine = `{"command": "mark"}` + "\n"

func TestMarksPassWhileACommandIsAwaited(t *testing.T) {
	marks := 0
	lines := markLine + `{"command": "start", "start_ns": 5, "stop_ns": 9}` + "\n" + markLine
	channel := New(bytes.NewBufferString(lines), func() { marks++ })
	if command, err := channel.Expect("start"); err != nil || command != (Command{"start", 5, 9}) {
		t.Errorf("got %+v, %v", command, err)
	}
	if _, err := channel.Expect("stop"); !errors.Is(err, ErrGone) || marks != 2 {
		t.Errorf("%d marks, and then %v", marks, err)
	}
}

func TestAMarkAllocatesNothing(t *testing.T) {
	var socket bytes.Buffer
	channel := New(&socket, func() {})
	allocations := testing.AllocsPerRun(10, func() {
		socket.WriteString(markLine)
		channel.Expect("stop")
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestAnotherCommandIsNamed(t *testing.T) {
	_, err := New(bytes.NewBufferString(`{"command": "stop"}`+"\n"), nil).Expect("start")
	if err == nil || !strings.Contains(err.Error(), `expected the command 'start', got {"command": "stop"}`) {
		t.Errorf("got %v", err)
	}
}
