// Package collector records the runtime's own account of its collections and of its heap.
package collector

import (
	"math"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"

	"rosbench/probe/internal/clock"
	"rosbench/probe/internal/record"
)

// Watcher allocates nothing once it is made.
type Watcher struct {
	recorder record.Recorder
	source   uint32

	mutex    sync.Mutex
	recorded int64 // collections so far
	pauses   debug.GCStats
	memory   runtime.MemStats
}

// sentinel is garbage from the start. Its pointer keeps it from sharing a block with live objects.
type sentinel struct{ watcher *Watcher }

// Watch records every collection from now on. source goes in the records of the heap.
func Watch(recorder record.Recorder, source uint32) *Watcher {
	w := &Watcher{recorder: recorder, source: source}
	// The first readings make the buffers and the threads that later ones use.
	debug.ReadGCStats(&w.pauses)
	runtime.ReadMemStats(&w.memory)
	w.recorded = w.pauses.NumGC
	runtime.SetFinalizer(&sentinel{w}, collected)
	return w
}

// collected runs after each collection, because the runtime keeps only its last 256 pauses.
// Unlike a timer, a finalizer wakes nothing in a process that does not collect.
func collected(s *sentinel) {
	s.watcher.recordPauses()
	runtime.SetFinalizer(s, collected)
}

// Mark records the heap's totals, and the pauses that are not yet recorded. It stops the world for
// a moment, since no other reading counts the objects in each processor's cache.
func (w *Watcher) Mark() {
	runtime.ReadMemStats(&w.memory)
	w.recorder.Record(record.Event{
		Kind: record.Heap, Time: clock.Now(), Source: w.source,
		ID: w.memory.Mallocs, Detail: w.memory.TotalAlloc,
	})
	w.recordPauses()
}

func (w *Watcher) recordPauses() {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	debug.ReadGCStats(&w.pauses)
	for age := len(w.pauses.Pause) - 1; age >= 0; age-- {
		if number := w.pauses.NumGC - int64(age); number > w.recorded {
			w.recorder.Record(record.Event{
				Kind: record.Pause, Time: clock.Of(w.pauses.PauseEnd[age]),
				ID: uint64(number), Detail: uint64(w.pauses.Pause[age]),
			})
		}
	}
	w.recorded = w.pauses.NumGC
}

// Evidence reads the runtime's settings back.
func Evidence() map[string]string {
	percent := debug.SetGCPercent(-1) // Go 1.19 tells it in no other way
	debug.SetGCPercent(percent)
	evidence := map[string]string{
		"gogc":           "off",
		"gomemlimit_mib": "none",
		"gomaxprocs":     strconv.Itoa(runtime.GOMAXPROCS(0)),
		"runtime":        runtime.Version(),
	}
	if percent >= 0 {
		evidence["gogc"] = strconv.Itoa(percent)
	}
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 {
		evidence["gomemlimit_mib"] = strconv.FormatInt(limit>>20, 10)
	}
	return evidence
}
