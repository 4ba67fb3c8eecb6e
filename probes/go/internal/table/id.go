package table

// ID names a message or a call: its sender's row in the high half, and a count in the low half.
type ID uint64

// NewID joins the two halves.
func NewID(sender, sequence uint32) ID { return ID(sender)<<32 | ID(sequence) }

// Sender is the id of the publisher or the client.
func (id ID) Sender() uint32 { return uint32(id >> 32) }

// Sequence is the count.
func (id ID) Sequence() uint32 { return uint32(id) }
