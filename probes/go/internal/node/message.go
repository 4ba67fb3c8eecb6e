package node

import "rosbench/probe/internal/table"

// Sender is a publisher or a client.
type Sender interface {
	// Prepare fills a message, and returns the address of its buffer.
	Prepare(id table.ID) uintptr
	// Send sends the prepared message. It must not call back into the node.
	Send() error
}

// Body is a received message of any type. A pooled one is reused once nothing holds it.
type Body interface {
	Hold()
	Release()
	// Intact reports whether it has the whole pattern of a verified topic.
	Intact() bool
}

// Message is what the interpreter knows of a message. The zero value is an empty slot.
type Message struct {
	ID     table.ID
	Buffer uintptr
	Body   Body
}

// keep makes the slot hold that message in place of its last.
func (m *Message) keep(next Message) {
	if next.Body != nil {
		next.Body.Hold()
	}
	if m.Body != nil {
		m.Body.Release()
	}
	*m = next
}
