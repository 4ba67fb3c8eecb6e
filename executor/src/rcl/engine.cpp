#include "event_queue_executor/rcl/engine.hpp"

#include <rcl/error_handling.h>

#include <algorithm>
#include <optional>

namespace event_queue_executor {

namespace {

// Nothing announces that simulated time was switched off, so its timers are also polled, slowly.
constexpr std::chrono::milliseconds kSimulatedTimePoll{100};
constexpr std::chrono::hours kLongestSleep{24};

// Empty if the timer is cancelled.
std::optional<std::chrono::nanoseconds> time_left(const rcl_timer_t& timer) {
  std::int64_t nanoseconds = 0;
  const rcl_ret_t result = rcl_timer_get_time_until_next_call(&timer, &nanoseconds);
  if (result == RCL_RET_TIMER_CANCELED) {
    return std::nullopt;
  }
  check(result, "reading a timer");
  return std::chrono::nanoseconds(nanoseconds);
}

bool on_simulated_time(const rcl_timer_t& timer) {
  rcl_clock_t* clock = nullptr;
  check(rcl_timer_clock(const_cast<rcl_timer_t*>(&timer), &clock), "reading a timer's clock");
  bool simulated = false;
  if (clock->type == RCL_ROS_TIME) {
    check(rcl_is_enabled_ros_time_override(clock, &simulated), "reading a clock");
  }
  return simulated;
}

Clock::time_point next_prompt(const rcl_timer_t& timer) {
  const auto left = time_left(timer);
  if (!left) {
    return kNever;
  }
  if (left->count() > 0 && on_simulated_time(timer)) {
    return Clock::now() + kSimulatedTimePoll;
  }
  return Clock::now() + std::clamp<Clock::duration>(*left, {}, kLongestSleep);
}

}  // namespace

std::size_t event_limit(const rmw_qos_profile_t& qos) {
  return qos.history == RMW_QOS_POLICY_HISTORY_KEEP_LAST ? qos.depth : kUnlimited;
}

Engine::Engine(rcl_context_t& context, TimerMode mode)
    : dispatcher(mode),
      probe(context),
      watcher(context, [this](const std::exception_ptr& error) { dispatcher.fail(error); }) {}

void ListenerTask::look_for_backlog() {
  const bool backlog = has_data();
  if (engine_.dispatcher.has_events(*this)) {
    return;  // it looks again after the last of them
  }
  in_step_ = !backlog;
  if (backlog) {
    engine_.dispatcher.post(*this);
  }
}

bool ListenerTask::run() {
  if (in_step_) {
    return take();
  }
  bool taken = false;
  try {
    taken = has_data() && take();
  } catch (...) {
    engine_.dispatcher.post(*this);
    throw;
  }
  if (engine_.dispatcher.holds(*this)) {  // its callback may have removed and destroyed it
    look_for_backlog();
  }
  return taken;
}

std::shared_ptr<RclTimerTask> RclTimerTask::self() {
  return std::static_pointer_cast<RclTimerTask>(shared_from_this());
}

void RclTimerTask::start() {
  engine_.dispatcher.add_timer(self());
  engine_.watcher.add(self());
}

void RclTimerTask::stop() {
  engine_.watcher.remove(self());
  engine_.dispatcher.remove_timer(*this);
}

bool RclTimerTask::run() {
  const auto timer = handle_.lock();
  if (abandoned() || !timer) {
    return false;
  }
  const auto left = time_left(*timer);
  bool fired = false;
  try {
    fired = left && left->count() <= 0 && fire();
  } catch (...) {
    engine_.dispatcher.post(*this);  // the timer lives on, if its owner spins again
    throw;
  }
  if (engine_.dispatcher.holds(*this) &&
      !abandoned()) {  // its callback may have removed and destroyed it
    parked_ = true;    // before the timer is read, so that the watcher misses no reset
    const auto due = next_prompt(*timer);
    parked_ = due == kNever;
    engine_.dispatcher.schedule(*this, due);
  }
  return fired;
}

bool RclTimerTask::reserve(WaitSetSize& size) {
  held_ = handle_.lock();
  size.guard_conditions += held_ ? 1 : 0;
  return held_ != nullptr;
}

void RclTimerTask::add_to(rcl_wait_set_t& set) {
  check(rcl_wait_set_add_guard_condition(&set, rcl_timer_get_guard_condition(held_.get()), &index_),
        "watching a timer");
}

void RclTimerTask::inspect(rcl_wait_set_t& set) {
  // Fast DDS forgets a trigger that comes just as a wait ends.
  if (set.guard_conditions[index_] != nullptr || (parked_ && time_left(*held_))) {
    engine_.dispatcher.post(*this);
  }
  held_.reset();
}

}  // namespace event_queue_executor
