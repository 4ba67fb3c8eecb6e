// Package process applies the settings that hold for a whole process.
package process

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// TimerSlack is the calling thread's, in nanoseconds.
func TimerSlack() int64 {
	slack, _, _ := syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_GET_TIMERSLACK, 0, 0)
	return int64(slack)
}

// SetTimerSlack sets the calling thread's. The kernel may ignore that of a real-time thread.
func SetTimerSlack(slack int64) {
	syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, uintptr(slack), 0)
}

// SpreadTimerSlack gives every thread that slack. A thread inherits it, and the runtime has started
// several before main, so the program is executed again unless it has that slack already.
// The caller must be locked to the main thread, which holds the signal for the parent's death.
func SpreadTimerSlack(slack int64) error {
	inherited := TimerSlack()
	if SetTimerSlack(slack); TimerSlack() == inherited {
		return nil
	}
	signal.Ignore(syscall.SIGXCPU) // GuardAgainstSpinning's limit outlasts its handler
	program, err := os.Executable()
	if err == nil {
		err = syscall.Exec(program, os.Args, os.Environ())
	}
	return fmt.Errorf("starting again with the timer slack set: %w", err)
}

// LockMemory locks the present and the future pages.
func LockMemory() error {
	if err := syscall.Mlockall(syscall.MCL_CURRENT | syscall.MCL_FUTURE); err != nil {
		return fmt.Errorf("locking memory: %w. The address space that Go reserves counts "+
			"against the limit, so run `ulimit -l unlimited` first", err)
	}
	return nil
}
