package record

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"
)

func ringOf(t *testing.T, slots int) (*Ring, *os.File, error) {
	file, err := os.Create(filepath.Join(t.TempDir(), "records"))
	if err != nil || file.Truncate(int64(64+32*slots)) != nil {
		t.Fatal("cannot make the file")
	}
	t.Cleanup(func() { file.Close() })
	ring, err := Map(int(file.Fd()))
	return ring, file, err
}

func TestARecordHasTheContractsLayout(t *testing.T) {
	ring, file, _ := ringOf(t, 1)
	ring.Record(Event{Kind: Heap, Time: -1, ID: 2, Detail: 3, Source: 4, Flags: 5})
	type layout struct {
		Count       uint64
		_           [56]byte
		Time        int64
		ID, Detail  uint64
		Source      uint32
		Flags, Kind uint16
	}
	var found layout
	err := binary.Read(file, binary.LittleEndian, &found)
	if want := (layout{Count: 1, Time: -1, ID: 2, Detail: 3, Source: 4, Flags: 5, Kind: 16}); err != nil || found != want {
		t.Errorf("read %+v, %v", found, err)
	}
}

func TestOnlySlotsThatWereTakenAreUsedAgain(t *testing.T) {
	ring, _, _ := ringOf(t, 2)
	for id := uint64(0); id < 4; id++ {
		if id == 2 {
			ring.header.taken.Store(1)
		}
		ring.Record(Event{Kind: Tick, ID: id})
	}
	if count, first, second := ring.header.count.Load(), ring.slots[0].id, ring.slots[1].id; count != 4 || first != 2 || second != 1 {
		t.Errorf("counted %d, and kept %d and %d", count, first, second)
	}
}

func TestABufferWithoutRoomIsRefused(t *testing.T) {
	if _, _, err := ringOf(t, 0); err == nil {
		t.Error("it was mapped")
	}
}
