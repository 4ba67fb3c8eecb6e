// Package trial takes a table through the probe contract: a measured run, or one short life.
package trial

import (
	"strconv"
	"time"

	"rosbench/probe/internal/collector"
	"rosbench/probe/internal/node"
	"rosbench/probe/internal/process"
	"rosbench/probe/internal/record"
	"rosbench/probe/internal/ros"
	"rosbench/probe/internal/table"
)

// session is a table's nodes, on their stack. After an error nothing is shut down, since other
// threads may be in the middleware: the process is to end.
type session struct {
	*ros.Stack
	table    *table.Table
	nodes    []*node.Node
	recorder record.Recorder
}

func open(t *table.Table, recorder record.Recorder) (s *session, err error) {
	if t.LockMemory {
		if err := process.LockMemory(); err != nil {
			return nil, err
		}
	}
	s = &session{table: t, recorder: recorder, nodes: make([]*node.Node, len(t.Nodes))}
	for index := range t.Nodes {
		if s.nodes[index], err = node.New(&t.Nodes[index], recorder); err != nil {
			return nil, err
		}
	}
	s.Stack, err = ros.New(t, s.nodes)
	return s, err
}

func (s *session) evidence() map[string]string {
	evidence := s.Evidence()
	for key, value := range collector.Evidence() {
		evidence[key] = value
	}
	evidence["timer_slack_us"] = strconv.FormatInt(process.TimerSlack()/1000, 10)
	evidence["spin"] = s.table.Spin
	return evidence
}

// awaitMatches gives report each list of unmatched endpoints that it finds.
func (s *session) awaitMatches(interval time.Duration, report func([]string) error) error {
	for ; ; time.Sleep(interval) {
		unmatched, err := s.Unmatched()
		if err != nil || len(unmatched) == 0 {
			return err
		}
		if err := report(unmatched); err != nil {
			return err
		}
	}
}

// spinUntil stops spin once wait has returned. It returns when both have, or when either fails.
func (s *session) spinUntil(spin, wait func() error) error {
	const interval = time.Millisecond
	if err := s.Seal(); err != nil {
		return err
	}
	spun, waited := make(chan error, 1), make(chan error, 1)
	go func() { spun <- spin() }()
	go func() { waited <- wait() }()
	select {
	case err := <-spun:
		if err != nil {
			return err
		}
		return <-waited
	case err := <-waited:
		if err != nil {
			return err
		}
	}
	for {
		if err := s.Stop(); err != nil {
			return err
		}
		select {
		case err := <-spun:
			return err
		case <-time.After(interval):
		}
	}
}

// firstCallback is the source of the records that belong to the whole process.
func firstCallback(t *table.Table) uint32 {
	for _, each := range t.Nodes {
		if len(each.Callbacks) > 0 {
			return each.Callbacks[0].ID
		}
	}
	return 0
}
