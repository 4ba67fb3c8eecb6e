// A queue of messages, for stacks that hand pointers over themselves.
#pragma once

#include <algorithm>
#include <cstddef>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "rosbench/message.hpp"

namespace rosbench {

class Mailbox {
 public:
  // A depth of 0 keeps all.
  explicit Mailbox(std::size_t depth)
      : keeps_all_(depth == 0), slots_(std::max<std::size_t>(depth, 1)) {}

  // When the mailbox is full the oldest message is dropped.
  void push(Message message) {
    const std::lock_guard lock(mutex_);
    if (keeps_all_ && size_ == slots_.size()) {
      std::rotate(slots_.data(), &slots_[std::exchange(oldest_, 0)], slots_.data() + size_);
      slots_.resize(2 * size_);
    }
    slots_[(oldest_ + size_) % slots_.size()] = std::move(message);
    if (size_ == slots_.size()) {
      oldest_ = (oldest_ + 1) % slots_.size();
    } else {
      ++size_;
    }
  }

  std::optional<Message> pop() {
    const std::lock_guard lock(mutex_);
    if (size_ == 0) {
      return std::nullopt;
    }
    --size_;
    return std::move(slots_[std::exchange(oldest_, (oldest_ + 1) % slots_.size())]);
  }

 private:
  bool keeps_all_;
  std::mutex mutex_;
  std::vector<Message> slots_;
  std::size_t oldest_ = 0;
  std::size_t size_ = 0;
};

}  // namespace rosbench
