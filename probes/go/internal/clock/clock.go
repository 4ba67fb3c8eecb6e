// Package clock reads the one clock that the harness and every probe share.
package clock

import (
	"runtime"
	"syscall"
	"time"
	"unsafe"
)

const threadCPUClock = 3 // CLOCK_THREAD_CPUTIME_ID

// Now is CLOCK_MONOTONIC in nanoseconds. Package time has this reading, but hides its origin.
func Now() int64 { return nanotime() }

//go:linkname nanotime runtime.nanotime
func nanotime() int64

// Of converts a recent time of day.
func Of(moment time.Time) int64 { return Now() - int64(time.Since(moment)) }

// LatestDue is the latest point of a schedule that has passed. ROS timers skip missed periods.
func LatestDue(oldestDue, period, now int64) int64 { return now - (now-oldestDue)%period }

// Sleep asks the kernel itself, because time.Sleep can be a millisecond late. A signal ends it.
func Sleep(duration time.Duration) {
	length := syscall.NsecToTimespec(int64(duration))
	syscall.Nanosleep(&length, nil)
}

// Burn keeps the caller busy until it has used that many nanoseconds of CPU time.
func Burn(duration int64) {
	// Reading this clock is a system call; the inner loop keeps most of the time in user mode.
	const stepsPerReading = 500
	runtime.LockOSThread() // the clock is the thread's
	defer runtime.UnlockOSThread()
	for end := threadCPU() + duration; threadCPU() < end; {
		for step := 0; step < stepsPerReading; step++ {
			runtime.KeepAlive(step)
		}
	}
}

func threadCPU() int64 {
	var used syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, threadCPUClock, uintptr(unsafe.Pointer(&used)), 0)
	return used.Nano()
}
