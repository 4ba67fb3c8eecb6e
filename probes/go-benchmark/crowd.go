package primitives

import "sync"

// crowd is goroutines that sleep between rounds, and in each submit their share of the callbacks.
type crowd struct {
	queue   queue
	starts  []chan struct{}
	running sync.WaitGroup
	// Only the goroutine that runs the callbacks touches these.
	runs      []int
	rounds    int
	outOfTurn bool
}

func newCrowd(q queue, submitters, callbacks int) *crowd {
	c := &crowd{queue: q, runs: make([]int, callbacks)}
	all := make([]func(), callbacks)
	for i := range all {
		runs := &c.runs[i]
		all[i] = func() {
			if *runs != c.rounds {
				c.outOfTurn = true
			}
			*runs++
		}
	}
	c.running.Add(submitters)
	for i := 0; i < submitters; i++ {
		start := make(chan struct{}, 1)
		c.starts = append(c.starts, start)
		go func(submitter int, share []func()) {
			defer c.running.Done()
			for range start {
				for _, callback := range share {
					q.submit(submitter, callback)
				}
			}
		}(i, all[i*callbacks/submitters:(i+1)*callbacks/submitters])
	}
	return c
}

// round lasts from waking the submitters until the last callback has run.
func (c *crowd) round() {
	for _, start := range c.starts {
		start <- struct{}{}
	}
	c.queue.run(len(c.runs))
	c.rounds++
}

// eachRanOnce says whether every callback ran exactly once in every round. It ends the submitters.
func (c *crowd) eachRanOnce() bool {
	for _, start := range c.starts {
		close(start)
	}
	c.running.Wait()
	for _, runs := range c.runs {
		if runs != c.rounds {
			return false
		}
	}
	return !c.outOfTurn && c.queue.isEmpty()
}
