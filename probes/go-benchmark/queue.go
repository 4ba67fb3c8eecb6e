// Package primitives benchmarks queues of callbacks that many goroutines submit to, and one runs.
package primitives

import "sync"

type queue interface {
	submit(submitter int, callback func())
	// run returns once it has run at least that many callbacks.
	run(count int)
	isEmpty() bool
}

// channelQueue has room for a whole round, so that no submitter waits for the executor.
type channelQueue chan func()

func (q channelQueue) submit(_ int, callback func()) { q <- callback }

func (q channelQueue) run(count int) {
	for ; count > 0; count-- {
		(<-q)()
	}
}

func (q channelQueue) isEmpty() bool { return len(q) == 0 }

// apart is two cache lines, because some CPUs fetch them in pairs.
type apart [128]byte

type shard struct {
	sync.Mutex
	waiting []func()
	_       apart
}

// shardedQueue has a lock for each shard, so with one shard it is the plain queue behind a mutex.
// A submitter keeps to one shard, which keeps its callbacks in order.
type shardedQueue struct {
	shards []shard
	bell   chan struct{}
	_      apart
	taken  []func()
}

func newShardedQueue(shards, capacity int) *shardedQueue {
	q := &shardedQueue{
		shards: make([]shard, shards),
		bell:   make(chan struct{}, 1),
		taken:  make([]func(), 0, capacity/shards),
	}
	for i := range q.shards {
		q.shards[i].waiting = make([]func(), 0, capacity/shards)
	}
	return q
}

func (q *shardedQueue) submit(submitter int, callback func()) {
	s := &q.shards[submitter%len(q.shards)]
	s.Lock()
	wasEmpty := len(s.waiting) == 0
	s.waiting = append(s.waiting, callback)
	s.Unlock()
	if wasEmpty {
		select {
		case q.bell <- struct{}{}:
		default: // it is ringing already
		}
	}
}

func (q *shardedQueue) run(count int) {
	for count > 0 {
		<-q.bell
		for i := range q.shards {
			s := &q.shards[i]
			s.Lock()
			q.taken, s.waiting = s.waiting, q.taken[:0]
			s.Unlock()
			for _, callback := range q.taken {
				callback()
			}
			count -= len(q.taken)
		}
	}
}

func (q *shardedQueue) isEmpty() bool {
	for i := range q.shards {
		s := &q.shards[i]
		s.Lock()
		waiting := len(s.waiting)
		s.Unlock()
		if waiting > 0 {
			return false
		}
	}
	return true
}
