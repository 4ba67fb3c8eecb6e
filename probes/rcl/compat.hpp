// Where rcl differs between Humble and Jazzy.
#pragma once

#include <rcl/rcl.h>

#if __has_include(<rcl/version.h>)
#include <rcl/version.h>
#endif

namespace rosbench {

inline rcl_ret_t init_timer(rcl_timer_t* timer, rcl_clock_t* clock, rcl_context_t* context,
                            int64_t period) {
#if defined(RCL_VERSION_MAJOR) && RCL_VERSION_MAJOR >= 9
  return rcl_timer_init2(timer, clock, context, period, nullptr, rcl_get_default_allocator(), true);
#else
  return rcl_timer_init(timer, clock, context, period, nullptr, rcl_get_default_allocator());
#endif
}

}  // namespace rosbench
