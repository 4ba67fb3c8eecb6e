// Package ros runs a table's nodes on rcl: their endpoints, their timers and the loops that wait.
package ros

import (
	"fmt"
	"strconv"
	"sync/atomic"

	"rosbench/probe/internal/node"
	"rosbench/probe/internal/rcl"
	"rosbench/probe/internal/table"
)

const (
	singleThreaded   = "single-threaded"
	goroutinePerNode = "goroutine-per-node"
)

// Executors are the ways to share the nodes among wait sets.
var Executors = []string{singleThreaded, goroutinePerNode}

// home is where a node's entities are made and served.
type home struct {
	node   *node.Node
	ros    *rcl.Node
	set    *rcl.WaitSet
	pooled bool
}

// Stack is one process's share of a ROS graph.
type Stack struct {
	table   *table.Table
	context *rcl.Context
	homes   []home
	sets    []*rcl.WaitSet
	links   []link
	stopped atomic.Bool
}

// New starts rcl, and makes the nodes with all their endpoints.
func New(t *table.Table, nodes []*node.Node) (*Stack, error) {
	if t.Executor != singleThreaded && t.Executor != goroutinePerNode {
		return nil, fmt.Errorf("go has no executor %s", t.Executor)
	}
	context, err := rcl.NewContext()
	if err != nil {
		return nil, err
	}
	s := &Stack{table: t, context: context}
	for _, each := range nodes {
		if err := s.add(each); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (s *Stack) add(added *node.Node) error {
	if len(s.sets) == 0 || s.table.Executor == goroutinePerNode {
		set, err := s.context.NewWaitSet()
		if err != nil {
			return err
		}
		s.sets = append(s.sets, set)
	}
	ros, err := s.context.NewNode(added.Row.Name, s.table.Namespace)
	if err != nil {
		return err
	}
	if s.table.LogPerCallback {
		added.Log = ros.LogHandled
	}
	h := home{added, ros, s.sets[len(s.sets)-1], s.table.PoolMessages}
	s.homes = append(s.homes, h)
	return s.connect(h)
}

// Evidence names what is in use.
func (s *Stack) Evidence() map[string]string {
	evidence := map[string]string{
		"rmw":           s.context.Middleware(),
		"executor":      s.table.Executor,
		"wait_sets":     strconv.Itoa(len(s.sets)),
		"lock_thread":   strconv.FormatBool(s.table.LockThread),
		"pool_messages": strconv.FormatBool(s.table.PoolMessages),
	}
	for _, each := range s.links {
		if each.clashes != nil {
			evidence[each.clashKey] = each.clashes.Policy
		}
	}
	return evidence
}

// StartTimers comes before Seal, if at all.
func (s *Stack) StartTimers(schedule node.Schedule) error {
	for _, h := range s.homes {
		h.node.Start(schedule)
		for index, row := range h.node.Row.Callbacks {
			if row.Period == 0 {
				continue
			}
			owner, callback := h.node, index
			tick := func(due int64) error { return owner.OnTick(callback, due) }
			if err := h.set.AddTimer(schedule.Start+row.Phase, row.Period, tick); err != nil {
				return err
			}
		}
	}
	return nil
}

// Seal comes before any spin.
func (s *Stack) Seal() error {
	for _, set := range s.sets {
		if err := set.Seal(); err != nil {
			return err
		}
	}
	return nil
}

// Close shuts rcl down. Nothing may be spinning.
func (s *Stack) Close() error { return s.context.Close() }
