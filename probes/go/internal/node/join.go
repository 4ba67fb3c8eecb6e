package node

import "sort"

// set has a slot for each input of a join.
type set struct {
	sequence uint32
	present  int
	messages []Message
}

func (s *set) clear() {
	s.present = 0
	for input := range s.messages {
		s.messages[input].keep(Message{})
	}
}

// join matches one message from each of several topics by sequence number. It holds up to depth
// incomplete sets, and a complete set discards the older ones. It allocates only when it is made.
type join struct {
	open       []*set // in order of sequence
	spare      []*set
	lastClosed int64 // the newest sequence that was completed or given up
}

func newJoin(inputs, depth int) *join {
	// The extra set takes a new sequence until the oldest has been given up.
	j := &join{open: make([]*set, 0, depth+1), spare: make([]*set, depth+1), lastClosed: -1}
	for index := range j.spare {
		j.spare[index] = &set{messages: make([]Message, inputs)}
	}
	return j
}

// add returns the set that the message completed, if any, which the caller clears before it adds
// another. It also counts the incomplete sets that were given up.
func (j *join) add(input int, message Message) (complete *set, discarded int) {
	sequence := message.ID.Sequence()
	if int64(sequence) <= j.lastClosed {
		return nil, 0
	}
	index := j.findOrOpen(sequence)
	found := j.open[index]
	if found.messages[input].Body == nil {
		found.messages[input].keep(message)
		found.present++
	}
	if found.present == len(found.messages) {
		for _, older := range j.open[:index] {
			older.clear()
		}
		j.closeFirst(index + 1)
		return found, index
	}
	if len(j.spare) == 0 {
		j.open[0].clear()
		j.closeFirst(1)
		return nil, 1
	}
	return nil, 0
}

func (j *join) findOrOpen(sequence uint32) int {
	index := sort.Search(len(j.open), func(index int) bool { return j.open[index].sequence >= sequence })
	if index == len(j.open) || j.open[index].sequence != sequence {
		last := len(j.spare) - 1
		j.open = append(j.open, nil)
		copy(j.open[index+1:], j.open[index:])
		j.open[index], j.spare = j.spare[last], j.spare[:last]
		j.open[index].sequence = sequence
	}
	return index
}

func (j *join) closeFirst(count int) {
	j.lastClosed = int64(j.open[count-1].sequence)
	j.spare = append(j.spare, j.open[:count]...)
	j.open = j.open[:copy(j.open, j.open[count:])]
}
