// Payload buffers that subscribers hand back, for their topic's publisher to write again.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "rosbench/table.hpp"

namespace rosbench {

using Buffer = std::vector<std::uint8_t>;

class Pool {
 public:
  // Every subscriber does this as a message arrives. `buffer` shares the message's ownership, so
  // the buffer becomes free when the last subscriber has let go of the message.
  void hand_back(std::shared_ptr<const Buffer> buffer) {
    const std::lock_guard lock(mutex_);
    if (held_.size() < kCapacity && std::find(held_.begin(), held_.end(), buffer) == held_.end()) {
      held_.push_back(std::move(buffer));
    }
  }

  // The free buffer that was handed back last, and so is warmest. Empty if none is free.
  Buffer reclaim() {
    const std::lock_guard lock(mutex_);
    const auto free = std::find_if(held_.rbegin(), held_.rend(),
                                   [](const auto& each) { return each.use_count() == 1; });
    if (free == held_.rend()) {
      return {};
    }
    std::atomic_thread_fence(std::memory_order_acquire);  // after the last subscriber's reads
    Buffer buffer = std::move(const_cast<Buffer&>(**free));
    held_.erase(std::next(free).base());
    return buffer;
  }

 private:
  static constexpr std::size_t kCapacity = 4;

  std::mutex mutex_;
  std::vector<std::shared_ptr<const Buffer>> held_;
};

// The process's pool for a topic, or null if it is not pooled. For use while setting up.
inline Pool* pool_of(const TopicRow& topic) {
  static std::map<std::string, Pool> pools;
  return topic.pooled ? &pools[topic.name] : nullptr;
}

}  // namespace rosbench
