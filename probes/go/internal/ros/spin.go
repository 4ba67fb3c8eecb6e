package ros

import (
	"runtime"

	"rosbench/probe/internal/clock"
	"rosbench/probe/internal/process"
	"rosbench/probe/internal/rcl"
)

// Spin serves each wait set on a goroutine of its own, until Stop or the first error.
func (s *Stack) Spin() error {
	ended := make(chan error, len(s.sets))
	for _, set := range s.sets {
		go func(set *rcl.WaitSet) { ended <- s.serve(set) }(set)
	}
	for range s.sets {
		if err := <-ended; err != nil {
			return err
		}
	}
	return nil
}

func (s *Stack) serve(set *rcl.WaitSet) error {
	if s.table.LockThread {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
	}
	// Without a processor to spare, the runtime takes this one away whatever the loop does.
	yields := runtime.GOMAXPROCS(0) > len(s.sets)
	var slice process.TimeSlice
	for !s.Stopped() {
		if err := set.Pass(true); err != nil {
			return err
		}
		if yields && slice.Ending(clock.Now()) {
			runtime.Gosched()
		}
	}
	return nil
}

// SpinNow handles what is ready in a process of one node, and does not wait.
func (s *Stack) SpinNow() error { return s.sets[0].Pass(false) }

// Stop may be called from any goroutine, and again until the spin has returned.
func (s *Stack) Stop() error {
	s.stopped.Store(true)
	for _, set := range s.sets {
		if err := set.Wake(); err != nil {
			return err
		}
	}
	return nil
}

// Stopped reports whether Stop has been called.
func (s *Stack) Stopped() bool { return s.stopped.Load() }
