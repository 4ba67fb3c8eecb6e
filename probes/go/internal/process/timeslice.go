package process

import "time"

// The runtime's forcePreemptNS, less a margin for a pass that comes late.
const timeSlice = int64(8 * time.Millisecond)

// TimeSlice tells a loop that waits in C when to call runtime.Gosched.
//
// To the runtime such a loop never yields. After 10 ms its monitor thread therefore takes the
// processor away during each wait, and the loop has to get one back and wake the monitor before it
// can handle anything. A yield after the work costs less, and keeps the monitor slow.
type TimeSlice struct{ began, lastPass int64 }

// Ending reports whether the slice would be over by the next pass, and if so begins another.
// It never is in a loop that waits for longer than a slice, which loses its processor anyway.
func (t *TimeSlice) Ending(now int64) bool {
	gap := now - t.lastPass
	if t.lastPass = now; gap >= timeSlice || now+gap-t.began < timeSlice {
		return false
	}
	t.began = now
	return true
}
