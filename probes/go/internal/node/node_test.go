package node

import (
	"reflect"
	"testing"

	"rosbench/probe/internal/record"
	"rosbench/probe/internal/table"
)

// entry is a record without its time.
type entry struct {
	kind   record.Kind
	id     table.ID
	detail uint64
}

type log []entry

func (l *log) Record(e record.Event) { *l = append(*l, entry{e.Kind, table.ID(e.ID), e.Detail}) }

func (l log) expect(t *testing.T, want ...entry) {
	t.Helper()
	if !reflect.DeepEqual([]entry(l), want) {
		t.Errorf("recorded %v in place of %v", l, want)
	}
}

type nowhere struct{}

func (nowhere) Prepare(table.ID) uintptr { return 0 }
func (nowhere) Send() error              { return nil }

type body struct{ holders int }

func (b *body) Hold()        { b.holders++ }
func (b *body) Release()     { b.holders-- }
func (b *body) Intact() bool { return false }

// nodeWith has two subscriptions of depth 2, and a publisher with the id 0.
func nodeWith(t *testing.T, callback table.Callback) (*Node, *log) {
	input, records := table.Endpoint{Topic: table.Topic{Depth: 2}}, &log{}
	n, err := New(&table.Node{
		Publishers: []table.Endpoint{{}}, Subscriptions: []table.Endpoint{input, input},
		Callbacks: []table.Callback{callback},
	}, records)
	if err != nil {
		t.Fatal(err)
	}
	n.Publishers[0] = nowhere{}
	return n, records
}

func TestATimerNumbersSkippedPeriodsAndEndsAtTheStop(t *testing.T) {
	n, records := nodeWith(t, table.Callback{Period: 10, Phase: 5})
	n.Start(Schedule{Start: 100, Stop: 145})
	for _, due := range []int64{105, 135, 145} {
		n.OnTick(0, due)
	}
	records.expect(t, entry{record.Tick, 0, 105}, entry{record.Tick, 3, 115})
}

func TestAJoinGivesUpOldSetsAndLetsGoOfEveryMessage(t *testing.T) {
	n, records := nodeWith(t, table.Callback{Triggers: []int{0, 1}, Publish: []int{0}})
	held := &body{}
	for _, each := range [][2]int{{0, 2}, {0, 1}, {0, 3}, {1, 3}, {1, 2}} {
		n.OnMessage(each[0], Message{ID: table.ID(each[1]), Body: held})
	}
	records.expect(t,
		entry{record.Receive, 2, 0}, entry{record.Receive, 1, 0},
		entry{record.Receive, 3, 0}, entry{record.Unmatched, 3, 1}, // the depth displaces 1
		entry{record.Receive, 3, 0}, entry{record.Unmatched, 3, 1}, // the complete set displaces 2
		entry{record.Cause, 3, 3}, entry{record.Cause, 3, 3}, entry{record.Publish, 3, 0},
		entry{record.Receive, 2, 0})
	if held.holders != 0 {
		t.Errorf("%d messages are still held", held.holders)
	}
}

func TestOnlyTheLatestMessageIsHeldAndNamedAsACause(t *testing.T) {
	n, records := nodeWith(t, table.Callback{Triggers: []int{0}, Latest: []int{1}, Publish: []int{0}})
	older, newer := &body{}, &body{}
	n.OnMessage(1, Message{ID: 7, Body: older})
	n.OnMessage(1, Message{ID: 8, Body: newer})
	n.OnMessage(0, Message{ID: 9, Body: &body{}})
	(*records)[3:].expect(t, entry{record.Cause, 0, 9}, entry{record.Cause, 0, 8}, entry{record.Publish, 0, 0})
	if older.holders != 0 || newer.holders != 1 {
		t.Errorf("held %d and %d times", older.holders, newer.holders)
	}
}

func TestADamagedMessageIsRecordedAfterItsReceipt(t *testing.T) {
	n, records := nodeWith(t, table.Callback{})
	n.Row.Subscriptions[0].Topic.Verify = true
	n.OnMessage(0, Message{ID: 4, Body: &body{}})
	records.expect(t, entry{record.Receive, 4, 0}, entry{record.Checked, 4, 1})
}
