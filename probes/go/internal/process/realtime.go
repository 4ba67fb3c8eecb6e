package process

/*
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/resource.h>

// The kernel counts this in its own ticks, and adds a second whenever it sends the signal.
static int limit_real_time(void) {
  enum { kMicroseconds = 2000 };
  struct rlimit limit;
  if (getrlimit(RLIMIT_RTTIME, &limit) != 0) {
    return -1;
  }
  limit.rlim_cur = limit.rlim_max < kMicroseconds ? limit.rlim_max : kMicroseconds;
  return setrlimit(RLIMIT_RTTIME, &limit);
}

static void give_way(int signal) {
  const int saved = errno;
  limit_real_time();
  sched_yield();
  errno = saved;
}

static int guard(void) {
  const struct sigaction action = {.sa_handler = give_way, .sa_flags = SA_ONSTACK | SA_RESTART};
  return sigaction(SIGXCPU, &action, NULL) == 0 ? limit_real_time() : -1;
}
*/
import "C"

import "fmt"

// GuardAgainstSpinning makes a real-time thread that has run for a few milliseconds without a
// break give way to the others of its priority. It does nothing under any other policy.
//
// After a collection, the runtime's sweeper spins until the thread that ended the marking has run
// again. Under SCHED_FIFO that is never, if there is no other core for it. The handler is C,
// because it has to run on the thread that spins.
func GuardAgainstSpinning() error {
	if result, err := C.guard(); result != 0 {
		return fmt.Errorf("setting RLIMIT_RTTIME: %w", err)
	}
	return nil
}
