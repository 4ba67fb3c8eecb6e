package node

import (
	"math"

	"rosbench/probe/internal/clock"
	"rosbench/probe/internal/load"
	"rosbench/probe/internal/record"
	"rosbench/probe/internal/table"
)

// callback is a row and its state. Each pointer is nil unless the row asks for it.
type callback struct {
	*table.Callback
	nextSequence uint32
	nextDue      int64
	join         *join
	controller   *load.Controller
	garbage      *load.Garbage
	leak         load.Leak
}

func newCallback(row *table.Callback, subscriptions []table.Endpoint) (c *callback, err error) {
	c = &callback{Callback: row}
	if len(row.Triggers) > 1 {
		depth := 1
		for _, index := range row.Triggers {
			if own := subscriptions[index].Topic.Depth; own > depth {
				depth = own
			}
		}
		c.join = newJoin(len(row.Triggers), depth)
	}
	if row.GarbageBytes > 0 {
		c.garbage = load.NewGarbage(row.GarbageBytes)
	}
	if row.Control {
		c.controller, err = load.NewController(row.Period)
	}
	return c, err
}

func (c *callback) count() uint32 {
	c.nextSequence++
	return c.nextSequence - 1
}

// work is all that a run does before it publishes.
func (c *callback) work(sequence uint32, recorder record.Recorder) {
	if c.Work > 0 {
		clock.Burn(c.Work)
	}
	if c.controller != nil {
		position, echoed := c.controller.Step()
		event := record.Event{
			Kind: record.Control, Time: clock.Now(), Source: c.ID,
			ID: uint64(sequence), Detail: uint64(int64(math.Round(position * 1e9))),
		}
		if echoed {
			event.Flags = 1
		}
		recorder.Record(event)
	}
	if c.garbage != nil {
		c.garbage.Run(sequence)
	}
	if c.LeakBytes > 0 {
		c.leak.Run(c.LeakBytes)
	}
}
