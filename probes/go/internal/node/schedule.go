package node

// Schedule is when timers tick: first at Start plus their phase, and not from Stop on. They follow
// work time, which is the clock's time without the pauses between slices.
type Schedule struct {
	Start int64 `json:"start_ns"`
	Stop  int64 `json:"stop_ns"`
	// Hold is when the first pause begins. There is none if it is 0.
	Hold  int64 `json:"hold_ns"`
	First int64 `json:"first_ns"`
	Slice int64 `json:"slice_ns"`
	Cycle int64 `json:"cycle_ns"`
}

// workTime stands still just short of a slice's end during the pause that follows.
func (s Schedule) workTime(time int64) int64 {
	if s.Hold == 0 || time < s.Hold {
		return time
	}
	if time < s.First {
		return s.Hold - 1
	}
	into := (time - s.First) % s.Cycle
	if into >= s.Slice {
		into = s.Slice - 1
	}
	return s.Hold + (time-s.First)/s.Cycle*s.Slice + into
}

func (s Schedule) clockTime(work int64) int64 {
	if s.Hold == 0 || work < s.Hold {
		return work
	}
	return s.First + (work-s.Hold)/s.Slice*s.Cycle + (work-s.Hold)%s.Slice
}
