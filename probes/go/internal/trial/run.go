package trial

import (
	"io"
	"reflect"
	"time"

	"rosbench/probe/internal/collector"
	"rosbench/probe/internal/harness"
	"rosbench/probe/internal/node"
	"rosbench/probe/internal/record"
	"rosbench/probe/internal/table"
)

const pollInterval = 5 * time.Millisecond

// Run is one trial, from the handshake to "done".
func Run(t *table.Table, control io.ReadWriter, recorder record.Recorder) error {
	s, err := open(t, recorder)
	if err != nil {
		return err
	}
	channel := harness.New(control, collector.Watch(recorder, firstCallback(t)).Mark)
	var reported []string
	err = s.awaitMatches(pollInterval, func(unmatched []string) error {
		if reflect.DeepEqual(unmatched, reported) {
			return nil
		}
		reported = unmatched
		return channel.Waiting(unmatched)
	})
	if err != nil {
		return err
	}
	collector.Settle(t.Soak)
	if err := channel.Ready(s.evidence()); err != nil {
		return err
	}
	start, err := channel.Expect("start")
	if err != nil {
		return err
	}
	schedule := node.Schedule{Start: start.Start, Stop: start.Stop}
	if err := s.StartTimers(schedule); err != nil {
		return err
	}
	err = s.spinUntil(func() error { return s.spin(schedule) }, func() error {
		_, err := channel.Expect("stop")
		return err
	})
	if err != nil {
		return err
	}
	if err := channel.Done(); err != nil {
		return err
	}
	return s.Close()
}
