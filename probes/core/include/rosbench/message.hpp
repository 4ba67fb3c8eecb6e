// What the interpreter knows of a message, whatever its type.
#pragma once

#include <cstdint>
#include <memory>

namespace rosbench {

// The publisher's id in the high half, its sequence number in the low half.
using MessageId = std::uint64_t;

constexpr MessageId make_id(std::uint32_t publisher, std::uint32_t sequence) {
  return (MessageId{publisher} << 32U) | sequence;
}
constexpr std::uint32_t publisher_of(MessageId id) { return static_cast<std::uint32_t>(id >> 32U); }
constexpr std::uint32_t sequence_of(MessageId id) { return static_cast<std::uint32_t>(id); }

// Not zero, so that no allocator can stand in for the write with fresh pages.
constexpr std::uint8_t kFillByte = 128;

struct TopicRow;

// Counts what is wrong in a message of a verified topic.
using Verifier = std::uint64_t (*)(const void* message, const TopicRow& topic);

struct Message {
  MessageId id = 0;
  const void* buffer = nullptr;  // equal at both ends when nothing was copied
  bool intra_process = false;
  std::shared_ptr<const void> owner;  // null in an empty slot
  Verifier verify = nullptr;          // takes `owner`
};

}  // namespace rosbench
