// Ownership of rcl's C structures, and the results that are not faults.
#pragma once

#include <rcl/rcl.h>

#include <functional>
#include <iostream>
#include <utility>

#include "rosbench/rcl_support.hpp"

namespace rosbench {

// Whether a take found something. `nothing` is that function's code for an empty queue.
inline bool took(rcl_ret_t result, rcl_ret_t nothing) {
  if (result != nothing) {
    check(result, "taking from the middleware");
  }
  return result != nothing;
}

// A reply whose client the middleware has yet to discover is dropped, and the call times out.
inline void check_reply(rcl_ret_t result) {
  if (result == RCL_RET_TIMEOUT) {
    rcl_reset_error();
  } else {
    check(result, "replying");
  }
}

// A publisher that goes through the middleware, whatever its type.
class RclPublisher {
 public:
  virtual ~RclPublisher() = default;
  virtual const rcl_publisher_t* handle() const = 0;
};

// rcl keeps pointers to its structures, so a handle never moves.
template <typename T>
class Handle {
 public:
  using Step = std::function<rcl_ret_t(T*)>;

  Handle(const char* action, T zero, const Step& init, Step fini)
      : value_(zero), fini_(std::move(fini)) {
    check(init(&value_), action);
  }

  ~Handle() {
    if (fini_(&value_) != RCL_RET_OK) {
      std::cerr << "probe: while shutting down: " << rcl_get_error_string().str << '\n';
      rcl_reset_error();
    }
  }

  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  T* get() { return &value_; }
  const T* get() const { return &value_; }

 private:
  T value_;
  Step fini_;
};

}  // namespace rosbench
