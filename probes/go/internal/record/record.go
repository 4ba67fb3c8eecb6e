// Package record stores fixed-size records in memory that is shared with the harness.
// docs/probe-contract.md gives the layout.
package record

import (
	"errors"
	"fmt"
	"sync/atomic"
	"syscall"
	"unsafe"
)

// Kind says what a record's other fields mean.
type Kind uint16

// The kinds, in the contract's order.
const (
	Tick Kind = iota + 1
	Publish
	Cause
	Receive
	Unmatched
	Call
	Request
	Answer
	Accepted
	Reply
	Pruned
	Spin
	Control
	Checked
	Pause
	Heap
)

// Event is one record.
type Event struct {
	Kind   Kind
	Time   int64
	ID     uint64
	Detail uint64
	Source uint32
	Flags  uint16
}

// Recorder takes events from any goroutine, and allocates nothing.
type Recorder interface{ Record(Event) }

// Discard is for a process that has no harness to read its records.
type Discard struct{}

// Record does nothing.
func (Discard) Record(Event) {}

type header struct {
	count atomic.Uint64
	taken atomic.Uint64 // only the harness writes it
	_     [48]byte
}

type slot struct {
	time       int64
	id, detail uint64
	source     uint32
	// The flags and then the kind, on a little-endian machine. Go has no atomic of 16 bits.
	last atomic.Uint32
}

// Ring is the shared memory.
type Ring struct {
	header *header
	slots  []slot
}

// Map maps the whole of a zero-filled file and touches every page, so that recording never faults.
func Map(fd int) (*Ring, error) {
	const headerBytes, slotBytes = int(unsafe.Sizeof(header{})), int(unsafe.Sizeof(slot{}))
	var file syscall.Stat_t
	if err := syscall.Fstat(fd, &file); err != nil {
		return nil, fmt.Errorf("the record buffer: %w", err)
	}
	capacity := (int(file.Size) - headerBytes) / slotBytes
	if capacity < 1 {
		return nil, errors.New("the record buffer has no room for a record")
	}
	const access = syscall.PROT_READ | syscall.PROT_WRITE
	memory, err := syscall.Mmap(fd, 0, int(file.Size), access, syscall.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("mapping the record buffer: %w", err)
	}
	for index := range memory {
		memory[index] = 0
	}
	slots := unsafe.Slice((*slot)(unsafe.Pointer(&memory[headerBytes])), capacity)
	return &Ring{(*header)(unsafe.Pointer(&memory[0])), slots}, nil
}

// Record stores an event. While the ring is full only the count grows, which shows the overflow.
func (r *Ring) Record(event Event) {
	index, capacity := r.header.count.Add(1)-1, uint64(len(r.slots))
	if index >= r.header.taken.Load()+capacity {
		return
	}
	to := &r.slots[index%capacity]
	to.time, to.id, to.detail, to.source = event.Time, event.ID, event.Detail, event.Source
	to.last.Store(uint32(event.Flags) | uint32(event.Kind)<<16)
}
