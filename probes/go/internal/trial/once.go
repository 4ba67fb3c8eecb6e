package trial

import (
	"errors"
	"math"
	"time"

	"rosbench/probe/internal/clock"
	"rosbench/probe/internal/node"
	"rosbench/probe/internal/record"
	"rosbench/probe/internal/table"
)

// Stamps divide one short life of a process. See docs/probe-contract.md.
type Stamps struct {
	Began    int64             `json:"began_ns"`
	Created  int64             `json:"created_ns"`
	Event    int64             `json:"event_ns"`
	Ended    int64             `json:"ended_ns"`
	Evidence map[string]string `json:"evidence"`
}

// Once creates the table's nodes, waits for what exit_on names, and shuts rcl down.
// It sets all the stamps but the first and the last.
func Once(t *table.Table, stamps *Stamps) error {
	if t.ExitOn != "start" && t.ExitOn != "message" && t.ExitOn != "reply" {
		return errors.New("exit_on: must be start, message or reply")
	}
	for _, each := range t.Nodes {
		for index := range each.Callbacks {
			each.Callbacks[index].Phase = 0
		}
	}
	s, err := open(t, record.Discard{})
	if err != nil {
		return err
	}
	stamps.Created = clock.Now()
	if stamps.Event = stamps.Created; t.ExitOn != "start" {
		if stamps.Event, err = s.firstArrival(); err != nil {
			return err
		}
	}
	stamps.Evidence = s.evidence()
	return s.Close()
}

// firstArrival returns when the first message came, or the first reply to a call of this process.
func (s *session) firstArrival() (arrived int64, err error) {
	wanted, began := record.Receive, clock.Now()
	// The clock's microseconds outrun any timer, so an earlier process's calls have lower numbers.
	// The number has to fit the nanoseconds of a header's stamp.
	firstCall := uint32(began / 1000 % 500_000_000)
	arrivals := make(chan int64, 1)
	for _, each := range s.nodes {
		each.NumberCallsFrom(firstCall)
		each.Watch = func(kind record.Kind, id table.ID) {
			now := clock.Now()
			// Where topics carry a service, a reply to the previous process can reach this one.
			stale := kind == record.Reply && int64(id.Sequence()-firstCall) > (now-began)/1000
			if kind == wanted && !stale {
				select {
				case arrivals <- now:
				default:
				}
			}
		}
	}
	if s.table.ExitOn == "reply" {
		wanted = record.Reply
		if err := s.awaitMatches(time.Millisecond, func([]string) error { return nil }); err != nil {
			return 0, err
		}
		if err := s.StartTimers(node.Schedule{Start: clock.Now(), Stop: math.MaxInt64}); err != nil {
			return 0, err
		}
	}
	err = s.spinUntil(s.Spin, func() error {
		arrived = <-arrivals
		return nil
	})
	return arrived, err
}
