// Package load is what a callback does beside busy work: a control step, garbage and a leak.
package load

const (
	linkBytes = 64
	keptRuns  = 256
)

type link struct {
	previous, next *link
	data           [6]uint64
}

// Garbage builds a list on each run, and keeps those of its last runs.
type Garbage struct {
	links int
	runs  uint64
	kept  [keptRuns]*link
}

// NewGarbage makes lists of at least that many bytes.
func NewGarbage(bytes int) *Garbage { return &Garbage{links: (bytes + linkBytes - 1) / linkBytes} }

// Run builds one list, and drops the oldest.
func (g *Garbage) Run(sequence uint32) {
	var head *link
	value := uint64(sequence)
	for count := 0; count < g.links; count++ {
		added := &link{next: head, data: [6]uint64{value, value, value, value, value, value}}
		if head != nil {
			head.previous = added
		}
		head = added
	}
	g.kept[g.runs%keptRuns] = head
	g.runs++
}

// Leak keeps for ever what it allocates.
type Leak struct{ kept [][]byte }

// Run allocates that many bytes, and writes them so that they are resident.
func (l *Leak) Run(bytes int) {
	block := make([]byte, bytes)
	for index := range block {
		block[index] = 1
	}
	l.kept = append(l.kept, block)
}
