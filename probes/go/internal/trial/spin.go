package trial

import (
	"fmt"
	"runtime"
	"time"

	"rosbench/probe/internal/clock"
	"rosbench/probe/internal/node"
	"rosbench/probe/internal/process"
	"rosbench/probe/internal/record"
)

const (
	// For the last messages to arrive, once the timers have ended.
	settle = 50 * time.Millisecond
	// A sleep is cut into parts of this length, so that a slow pace does not hold up the stop.
	longestSleep = time.Second
	// One empty spin proves nothing: it may have gone to one of the library's own entities.
	emptySpins = 100
	flushed    = 1
)

// spin does so in the table's way, until Stop.
func (s *session) spin(schedule node.Schedule) error {
	switch s.table.Spin {
	case "blocking":
		return s.Spin()
	case "polling":
		return s.poll()
	case "once":
		return s.pace(schedule)
	}
	return fmt.Errorf("go has no spin %s", s.table.Spin)
}

// Fast DDS makes a timed wait even of a zero timeout, and the slack would make that a sleep.
// The slack is a thread's, so a poller always keeps its thread.
func (s *session) poll() (err error) {
	runtime.LockOSThread()
	process.SetTimerSlack(1)
	for err == nil && !s.Stopped() {
		err = s.SpinNow()
	}
	return err
}

func (s *session) pace(schedule node.Schedule) error {
	if s.table.LockThread {
		runtime.LockOSThread()
	}
	period, event := s.table.SpinPeriod, record.Event{Kind: record.Spin, Source: firstCallback(s.table)}
	for due := schedule.Start + period; due < schedule.Stop && s.sleepUntil(due); {
		began := clock.Now()
		handled, err := s.spinOnce()
		if err != nil {
			return err
		}
		event.Time, event.ID, event.Detail = began, uint64(due), handled
		s.recorder.Record(event)
		due = clock.LatestDue(due, period, clock.Now()) + period
	}
	if !s.sleepUntil(schedule.Stop + int64(settle)) {
		return nil
	}
	event.Time, event.ID, event.Detail, event.Flags = clock.Now(), 0, 0, flushed
	defer s.recorder.Record(event)
	return s.flush()
}

// flush takes what is still queued, which tells a backlog from a loss.
func (s *session) flush() error {
	for empty := 0; empty < emptySpins && !s.Stopped(); {
		handled, err := s.spinOnce()
		if err != nil {
			return err
		}
		if empty++; handled > 0 {
			empty = 0
		}
	}
	return nil
}

func (s *session) spinOnce() (handled uint64, err error) {
	before := s.nodes[0].Handled
	err = s.SpinNow()
	return s.nodes[0].Handled - before, err
}

// sleepUntil is false if the stop came first.
func (s *session) sleepUntil(moment int64) bool {
	for !s.Stopped() {
		left := time.Duration(moment - clock.Now())
		if left <= 0 {
			return true
		}
		if left > longestSleep {
			left = longestSleep
		}
		clock.Sleep(left)
	}
	return false
}
