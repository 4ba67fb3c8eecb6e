// The names that suites give the event-queue executor's timer modes.
#pragma once

#include <map>
#include <string>

#include "event_queue_executor/core/dispatcher.hpp"

namespace rosbench {

using event_queue_executor::TimerMode;

inline const std::map<std::string, TimerMode>& event_queue_modes() {
  static const std::map<std::string, TimerMode> modes{
      {"event-queue", TimerMode::kFolded},
      {"event-queue-timer-thread", TimerMode::kThreadQueued},
      {"event-queue-direct", TimerMode::kThreadDirect}};
  return modes;
}

inline std::string name_of(TimerMode mode) {
  for (const auto& [name, each] : event_queue_modes()) {
    if (each == mode) {
      return name;
    }
  }
  return "unknown";
}

}  // namespace rosbench
