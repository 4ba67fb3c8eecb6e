#include "load.hpp"

#include <cmath>

#include "rosbench/message.hpp"

namespace rosbench {

Load::Load(const CallbackRow& row, Recorder& recorder) : row_(row), recorder_(recorder) {
  if (row.control) {
    controller_.emplace(row.period_ns);
    loopback_.emplace();
  }
  if (row.garbage_bytes > 0) {
    garbage_.emplace(row.garbage_bytes);
  }
}

void Load::run(std::uint32_t sequence) {
  if (controller_) {
    const ControlState& state = controller_->step();
    const auto read_back = static_cast<std::uint16_t>(loopback_->carry(state));
    const auto nanoradians = static_cast<std::uint64_t>(std::llround(state.position[0] * 1e9));
    recorder_.record(Kind::kControl, {now(), sequence, nanoradians, row_.id, read_back});
  }
  if (garbage_) {
    garbage_->churn(sequence);
  }
  if (row_.leak_bytes > 0) {
    leaked_.emplace_back(row_.leak_bytes, kFillByte);
  }
}

}  // namespace rosbench
