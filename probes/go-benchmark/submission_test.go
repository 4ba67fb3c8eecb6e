package primitives

import "testing"

const (
	callbacks = 10_000
	shards    = 16
)

// BenchmarkSubmit is the same work as in probes/google-benchmark.
func BenchmarkSubmit(b *testing.B) { throughEachQueue(b, 16) }

// BenchmarkBurst has a goroutine for each callback.
func BenchmarkBurst(b *testing.B) { throughEachQueue(b, callbacks) }

func throughEachQueue(b *testing.B, submitters int) {
	through := func(name string, locks int, newQueue func() queue) {
		b.Run(name, func(b *testing.B) {
			c := newCrowd(newQueue(), submitters, callbacks)
			measure(b, c.round)
			if !c.eachRanOnce() {
				b.Fatal("a callback did not run exactly once")
			}
			b.ReportMetric(callbacks, "ran_once")
			b.ReportMetric(float64(submitters), "submitters")
			b.ReportMetric(float64(locks), "locks")
		})
	}
	through("mutex", 1, func() queue { return newShardedQueue(1, callbacks) })
	through("channel", 1, func() queue { return make(channelQueue, callbacks) })
	through("sharded", shards, func() queue { return newShardedQueue(shards, callbacks) })
}

// faultyQueue puts another callback in the place of the second that is submitted.
type faultyQueue struct {
	channelQueue
	submitted []func()
	replace   func(first, second func()) func()
}

func (q *faultyQueue) submit(submitter int, callback func()) {
	if q.submitted = append(q.submitted, callback); len(q.submitted) == 2 {
		callback = q.replace(q.submitted[0], callback)
	}
	q.channelQueue.submit(submitter, callback)
}

func TestOnlyCallbacksThatRanExactlyOncePass(t *testing.T) {
	for name, replace := range map[string]func(first, second func()) func(){
		"kept":     func(_, second func()) func() { return second },
		"lost":     func(_, _ func()) func() { return func() {} },
		"doubled":  func(_, second func()) func() { return func() { second(); second() } },
		"mistaken": func(first, _ func()) func() { return first },
	} {
		c := newCrowd(&faultyQueue{channelQueue: make(channelQueue, 4), replace: replace}, 1, 4)
		c.round()
		c.round()
		if passed := c.eachRanOnce(); passed != (name == "kept") {
			t.Errorf("with a callback %s, the check gave %v", name, passed)
		}
	}
}
