package ros

import (
	"unsafe"

	"rosbench/probe/internal/cmsg"
	"rosbench/probe/internal/table"
)

// sender is a node.Sender. It fills a new Go message each time, or the same one if it pools.
// The conversion is part of sending, as it is in a client library's publish.
type sender[T any] struct {
	fill     func(*T, table.ID)
	buffer   cmsg.Buffer[T]
	send     func(unsafe.Pointer) error
	pooled   bool
	prepared *T
}

func (s *sender[T]) Prepare(id table.ID) uintptr {
	if s.prepared == nil {
		s.prepared = new(T)
	}
	s.fill(s.prepared, id)
	return uintptr(s.buffer.Pointer)
}

func (s *sender[T]) Send() error {
	s.buffer.Store(s.prepared)
	if !s.pooled {
		s.prepared = nil
	}
	return s.send(s.buffer.Pointer)
}

// receiver converts what it takes into a new Go message, or into a free one if it pools. Only one
// goroutine uses it, so its pool is a plain list, which unlike a sync.Pool no collection empties.
type receiver[T any] struct {
	buffer cmsg.Buffer[T]
	take   func(unsafe.Pointer) (bool, error)
	intact func(*T) bool
	pooled bool
	free   []*received[T]
}

// handler returns what takes one message, if there is one, and gives it to handle.
func (r *receiver[T]) handler(handle func(*received[T]) error) func() error {
	return func() error {
		if taken, err := r.take(r.buffer.Pointer); !taken {
			return err
		}
		message := r.blank()
		r.buffer.Load(&message.value)
		message.Hold()
		defer message.Release()
		return handle(message)
	}
}

func (r *receiver[T]) blank() (message *received[T]) {
	last := len(r.free) - 1
	if last < 0 {
		return &received[T]{home: r}
	}
	message, r.free = r.free[last], r.free[:last]
	return message
}

// received is a node.Body.
type received[T any] struct {
	value   T
	home    *receiver[T]
	holders int
}

func (m *received[T]) Hold() { m.holders++ }

func (m *received[T]) Release() {
	if m.holders--; m.holders == 0 && m.home.pooled {
		m.home.free = append(m.home.free, m)
	}
}

func (m *received[T]) Intact() bool { return m.home.intact != nil && m.home.intact(&m.value) }
