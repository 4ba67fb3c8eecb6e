// One writer's newest messages, in memory that any number of readers share.
//
// The writer never waits. As with a sequence lock, a reader copies a message out and then checks
// that the writer had not come round to its slot.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "rosbench/message.hpp"

namespace rosbench {

constexpr std::size_t kCacheLine = 64;

class Ring {
 public:
  // Room for `depth` messages beside the one being written. Small ones get more, as they do in a
  // socket's buffer, and huge ones fewer.
  static std::size_t slots_for(std::size_t payload_bytes, std::size_t depth) {
    const std::size_t stride = stride_of(payload_bytes);
    const std::size_t most = std::max<std::size_t>(kMostBytes / stride, 2);
    return std::clamp(depth, kLeastBytes / stride, most) + 1;
  }

  static std::size_t bytes_for(std::size_t payload_bytes, std::size_t slots) {
    return sizeof(Header) + slots * stride_of(payload_bytes);
  }

  // The memory starts as zeros, and is as long as bytes_for() says.
  Ring(void* memory, std::size_t memory_bytes, std::size_t payload_bytes)
      : header_(static_cast<Header*>(memory)),
        payload_bytes_(payload_bytes),
        slots_((memory_bytes - sizeof(Header)) / stride_of(payload_bytes)) {}

  std::uint64_t committed() const { return header_->committed; }

  // Returns where the payload goes.
  std::uint8_t* begin(MessageId id) {
    const std::uint64_t number = header_->committed.load(std::memory_order_relaxed);
    header_->begun.store(number + 1, std::memory_order_relaxed);
    std::atomic_thread_fence(std::memory_order_release);
    std::memcpy(slot(number), &id, sizeof id);
    return slot(number) + sizeof id;
  }

  void commit() { header_->committed = header_->begun.load(std::memory_order_relaxed); }

  // Copies out the oldest message from `cursor` on, and moves the cursor past it. Nothing if there
  // is none, or if it was overwritten meanwhile.
  std::optional<MessageId> take(std::uint64_t& cursor, void* payload) const {
    const std::uint64_t end = committed();
    if (cursor == end) {
      return std::nullopt;
    }
    const std::uint64_t number = end - std::min<std::uint64_t>(end - cursor, slots_ - 1);
    MessageId id = 0;
    std::memcpy(&id, slot(number), sizeof id);
    std::memcpy(payload, slot(number) + sizeof id, payload_bytes_);
    std::atomic_thread_fence(std::memory_order_acquire);
    if (header_->begun.load(std::memory_order_relaxed) > number + slots_) {
      cursor = committed() - 1;  // the oldest would be overwritten again, and the newest is safest
      return std::nullopt;
    }
    cursor = number + 1;
    return id;
  }

 private:
  static constexpr std::size_t kLeastBytes = std::size_t{1} << 16U;
  static constexpr std::size_t kMostBytes = std::size_t{1} << 28U;

  struct alignas(kCacheLine) Header {
    std::atomic<std::uint64_t> begun;
    std::atomic<std::uint64_t> committed;
  };

  static std::size_t stride_of(std::size_t payload_bytes) {
    return (sizeof(MessageId) + payload_bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
  }

  std::uint8_t* slot(std::uint64_t number) const {
    return reinterpret_cast<std::uint8_t*>(header_ + 1) +
           number % slots_ * stride_of(payload_bytes_);
  }

  Header* header_;
  std::size_t payload_bytes_;
  std::size_t slots_;
};

}  // namespace rosbench
