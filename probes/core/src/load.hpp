// What a callback does beside busy work: a control step, garbage and a leak.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "rosbench/control.hpp"
#include "rosbench/garbage.hpp"
#include "rosbench/recorder.hpp"
#include "rosbench/table.hpp"

namespace rosbench {

class Load {
 public:
  static bool wanted_by(const CallbackRow& row) {
    return row.control || row.garbage_bytes > 0 || row.leak_bytes > 0;
  }

  // Both outlive it.
  Load(const CallbackRow& row, Recorder& recorder);

  void run(std::uint32_t sequence);

 private:
  const CallbackRow& row_;
  Recorder& recorder_;
  std::optional<Controller> controller_;
  std::optional<Loopback> loopback_;
  std::optional<Garbage> garbage_;
  std::deque<std::vector<std::uint8_t>> leaked_;
};

}  // namespace rosbench
