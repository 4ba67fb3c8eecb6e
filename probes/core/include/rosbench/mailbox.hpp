// A keep-last queue of messages, for stacks that hand pointers over themselves.
#pragma once

#include <cstddef>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "rosbench/message.hpp"

namespace rosbench {

class Mailbox {
 public:
  explicit Mailbox(std::size_t depth) : slots_(depth) {}

  // When the mailbox is full the oldest message is dropped.
  void push(Message message) {
    const std::lock_guard lock(mutex_);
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
  std::mutex mutex_;
  std::vector<Message> slots_;
  std::size_t oldest_ = 0;
  std::size_t size_ = 0;
};

}  // namespace rosbench
