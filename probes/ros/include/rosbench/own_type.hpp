// A type that the probe was not built with: loaded by name, and filled and read by introspection.
#pragma once

#include <rosidl_runtime_c/message_type_support_struct.h>

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "rosbench/fields.hpp"
#include "rosbench/pool.hpp"
#include "rosbench/probe.hpp"

namespace rosbench {

// The messages of one topic. docs/workloads/graphs.md says where the payload and the id go.
class OwnType {
 public:
  // Throws if the type is not installed, or if it needs an id and has no room for one.
  explicit OwnType(TopicRow topic);

  // For --describe.
  static TypeFacts examine(const std::string& type);

  const rosidl_message_type_support_t* type_support() const { return type_support_; }
  std::shared_ptr<void> blank() const;
  std::shared_ptr<void> make(MessageId id, Buffer&& /*used*/) const;
  static const void* buffer_of(const void* message) { return message; }
  Message received(std::shared_ptr<const void> message, bool intra_process, Pool* /*pool*/) const;
  Evidence evidence() const;

 private:
  std::size_t elements_for(std::size_t bytes) const;
  std::size_t serialized_bytes(const void* message) const;
  void fill_payload(void* message, std::size_t count) const;
  bool find_room_for_id();
  void write_id(void* message, MessageId id) const;
  void write_times(void* message, MessageId id) const;
  MessageId first_time_in(void* message) const;
  MessageId id_of(const void* message) const;

  TopicRow topic_;
  const rosidl_message_type_support_t* type_support_;
  const Members& members_;
  Field header_;
  Field payload_;
  std::size_t count_ = 0;  // the payload's elements; a string is one
  std::vector<Field> id_;  // numbers, from the low bits up; or one string; or nothing
  // With real stamps: the offsets of the times in the message, and in each element of its payload.
  std::vector<std::size_t> times_;
  std::vector<std::size_t> times_in_element_;
};

}  // namespace rosbench
