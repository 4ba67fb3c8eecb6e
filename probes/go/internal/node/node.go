// Package node interprets one node's rows: triggers, joins, work, publishing, calls and records.
package node

import (
	"rosbench/probe/internal/clock"
	"rosbench/probe/internal/record"
	"rosbench/probe/internal/table"
)

// Schedule is when timers tick: first at Start plus their phase, and not from Stop on.
type Schedule struct{ Start, Stop int64 }

// Node needs no lock, because a stack never runs two of its callbacks at once.
type Node struct {
	Row *table.Node
	// The stack sets one for each row, but for the clients that topics carry.
	Publishers, Clients []Sender
	// Log, if set, logs "handled WHAT NUMBER" through the stack's own logging.
	Log func(what string, number uint32)
	// Watch, if set, hears of each message, request and reply as it arrives.
	Watch func(kind record.Kind, id table.ID)
	// Handled counts those.
	Handled uint64

	recorder      record.Recorder
	stop          int64
	callbacks     []*callback
	subscriptions []subscription
	nextCalls     []uint32 // for each client
}

type trigger struct {
	callback *callback
	input    int
}

type subscription struct {
	triggers    []trigger
	keepsLatest bool
	latest      Message
	// If it carries requests or replies, this takes each in place of the rest.
	carried func(table.ID) error
}

// New prepares everything that the callbacks need, so that running them allocates nothing unasked.
func New(row *table.Node, recorder record.Recorder) (*Node, error) {
	n := &Node{
		Row:           row,
		Publishers:    make([]Sender, len(row.Publishers)),
		Clients:       make([]Sender, len(row.Clients)),
		recorder:      recorder,
		subscriptions: make([]subscription, len(row.Subscriptions)),
		nextCalls:     make([]uint32, len(row.Clients)),
	}
	for index := range row.Callbacks {
		added, err := newCallback(&row.Callbacks[index], row.Subscriptions)
		if err != nil {
			return nil, err
		}
		n.callbacks = append(n.callbacks, added)
		for input, source := range added.Triggers {
			state := &n.subscriptions[source]
			state.triggers = append(state.triggers, trigger{added, input})
		}
		for _, source := range added.Latest {
			n.subscriptions[source].keepsLatest = true
		}
	}
	n.routeCarriedCalls()
	return n, nil
}

// Start comes before the first tick.
func (n *Node) Start(schedule Schedule) {
	n.stop = schedule.Stop
	for _, each := range n.callbacks {
		each.nextDue = schedule.Start + each.Phase
	}
}

// OnTick runs a timer's callback. due is the latest point of its schedule that has passed.
func (n *Node) OnTick(index int, due int64) error {
	timer := n.callbacks[index]
	if timer.nextDue >= n.stop {
		return nil
	}
	// Counting from the previous tick keeps a timer on a slightly different clock from drifting.
	if skipped := (due - timer.nextDue + timer.Period/2) / timer.Period; skipped > 0 {
		timer.nextSequence += uint32(skipped)
	}
	sequence := timer.count()
	n.note(record.Tick, timer.ID, table.ID(sequence), uint64(timer.nextDue))
	timer.nextDue = due + timer.Period
	if n.Log != nil {
		n.Log("tick", sequence)
	}
	return n.run(timer, sequence, nil)
}

// OnMessage takes a message, which the caller holds until this returns.
func (n *Node) OnMessage(index int, message Message) error {
	row, state := &n.Row.Subscriptions[index], &n.subscriptions[index]
	if state.carried != nil {
		return state.carried(message.ID)
	}
	n.note(record.Receive, row.ID, message.ID, uint64(message.Buffer))
	if row.Topic.Verify {
		var faults uint64
		if !message.Body.Intact() {
			faults = 1
		}
		n.note(record.Checked, row.ID, message.ID, faults)
	}
	n.handle(record.Receive, "message", message.ID)
	for _, each := range state.triggers {
		if err := n.trigger(each.callback, each.input, message); err != nil {
			return err
		}
	}
	if state.keepsLatest {
		state.latest.keep(message)
	}
	return nil
}

func (n *Node) trigger(c *callback, input int, message Message) error {
	sequence := message.ID.Sequence()
	if c.join == nil {
		if !c.InheritSequence {
			sequence = c.count()
		}
		return n.run(c, sequence, []Message{message})
	}
	complete, discarded := c.join.add(input, message)
	if discarded > 0 {
		n.note(record.Unmatched, c.ID, message.ID, uint64(discarded))
	}
	if complete == nil {
		return nil
	}
	defer complete.clear()
	return n.run(c, sequence, complete.messages)
}

func (n *Node) run(c *callback, sequence uint32, causes []Message) error {
	c.work(sequence, n.recorder)
	for _, index := range c.Publish {
		source := n.Row.Publishers[index].ID
		id := table.NewID(source, sequence)
		buffer := n.Publishers[index].Prepare(id)
		event := record.Event{Kind: record.Cause, Time: clock.Now(), ID: uint64(id), Source: source}
		for _, cause := range causes {
			event.Detail = uint64(cause.ID)
			n.recorder.Record(event)
		}
		for _, input := range c.Latest {
			if kept := n.subscriptions[input].latest; kept.Body != nil {
				event.Detail = uint64(kept.ID)
				n.recorder.Record(event)
			}
		}
		event.Kind, event.Detail = record.Publish, uint64(buffer)
		n.recorder.Record(event)
		if err := n.Publishers[index].Send(); err != nil {
			return err
		}
	}
	for _, client := range c.Call {
		if err := n.call(client); err != nil {
			return err
		}
	}
	return nil
}

func (n *Node) note(kind record.Kind, source uint32, id table.ID, detail uint64) {
	n.recorder.Record(record.Event{
		Kind: kind, Time: clock.Now(), ID: uint64(id), Detail: detail, Source: source,
	})
}

func (n *Node) handle(kind record.Kind, what string, id table.ID) {
	n.Handled++
	if n.Watch != nil {
		n.Watch(kind, id)
	}
	if n.Log != nil {
		n.Log(what, id.Sequence())
	}
}
