package collector

import (
	"runtime"
	"runtime/debug"
	"sync"
	"testing"

	"rosbench/probe/internal/clock"
	"rosbench/probe/internal/record"
)

// log has room from the start, so that it allocates nothing between two marks.
type log struct {
	sync.Mutex
	events []record.Event
}

func newLog() *log { return &log{events: make([]record.Event, 0, 1000)} }

func (l *log) Record(event record.Event) {
	l.Lock()
	defer l.Unlock()
	l.events = append(l.events, event)
}

func (l *log) of(kind record.Kind) (found []record.Event) {
	l.Lock()
	defer l.Unlock()
	for _, event := range l.events {
		if event.Kind == kind {
			found = append(found, event)
		}
	}
	return found
}

var escaped *[8]*int

func TestTwoMarksCountTheObjectsBetweenThem(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // no thread starts, which would allocate
	events := newLog()
	watcher := Watch(events, 7)
	watcher.Mark()
	for count := 0; count < 5; count++ {
		escaped = new([8]*int)
	}
	watcher.Mark()
	heap := events.of(record.Heap)
	if objects, bytes := heap[1].ID-heap[0].ID, heap[1].Detail-heap[0].Detail; objects != 5 || bytes != 5*64 || heap[0].Source != 7 {
		t.Errorf("%d objects of %d bytes, from %d", objects, bytes, heap[0].Source)
	}
}

func TestEveryCollectionIsRecordedOnceThoughTheRuntimeForgets(t *testing.T) {
	const collections, slack = 300, 1e6
	events, began := newLog(), clock.Now()
	watcher := Watch(events, 0)
	for count := 0; count < collections; count++ {
		runtime.GC()
	}
	watcher.Mark()
	pauses := events.of(record.Pause)
	if len(pauses) != collections {
		t.Fatalf("%d pauses", len(pauses))
	}
	for index, pause := range pauses {
		if pause.ID != pauses[0].ID+uint64(index) || pause.Detail == 0 || pause.Time < began-slack || pause.Time > clock.Now()+slack {
			t.Fatalf("pause %d is %+v", index, pause)
		}
	}
}

func TestEvidenceIsReadFromTheRuntime(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(15))
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(512 << 20))
	Evidence() // it must leave the settings as they were
	if evidence := Evidence(); evidence["gogc"] != "15" || evidence["gomemlimit_mib"] != "512" {
		t.Error(evidence)
	}
}
