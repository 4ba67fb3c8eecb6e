#include "rosbench/own_type.hpp"

#include <dlfcn.h>
#include <rmw/rmw.h>
#include <rmw/serialized_message.h>

#include <algorithm>
#include <new>
#include <std_msgs/msg/header.hpp>
#include <stdexcept>
#include <utility>

#include "rosbench/rcl_support.hpp"
#include "rosbench/standard_types.hpp"

namespace rosbench {
namespace {

using Time = builtin_interfaces::msg::Time;

// The library stays loaded, because the middleware holds pointers into it until the end.
const rosidl_message_type_support_t* load(const std::string& type, const std::string& kind) {
  const std::string package = type.substr(0, type.find('/'));
  const std::string name = type.substr(type.find('/') + 1);
  const std::string symbol =
      kind + "__get_message_type_support_handle__" + package + "__msg__" + name;
  void* library = dlopen(("lib" + package + "__" + kind + ".so").c_str(), RTLD_LAZY);
  void* getter = library != nullptr ? dlsym(library, symbol.c_str()) : nullptr;
  if (getter == nullptr) {
    throw std::runtime_error(dlerror());
  }
  return reinterpret_cast<const rosidl_message_type_support_t* (*)()>(getter)();
}

template <typename T>
T& at(void* start, std::size_t offset = 0) {
  return *reinterpret_cast<T*>(static_cast<char*>(start) + offset);
}

// Null if the message's payload is too short to have the field.
void* address_of(const Field& field, const Field& payload, void* message) {
  if (!field.element) {
    return &at<char>(message, field.offset);
  }
  void* sequence = &at<char>(message, payload.offset);
  if (*field.element >= payload.member->size_function(sequence)) {
    return nullptr;
  }
  return &at<char>(payload.member->get_function(sequence, *field.element), field.offset);
}

// A long string stands for the whole size, in a sequence too.
bool takes_text(const Member& member) { return is_text(member) && member.string_upper_bound_ == 0; }

}  // namespace

OwnType::OwnType(TopicRow topic)
    : topic_(std::move(topic)),
      type_support_(load(topic_.type, "rosidl_typesupport_cpp")),
      members_(*static_cast<const Members*>(
          load(topic_.type, "rosidl_typesupport_introspection_cpp")->data)),
      header_(find_header(members_)),
      payload_(find_payload(members_)) {
  count_ = elements_for(topic_.bytes);
  if (topic_.real_stamps) {
    times_ = find_times(members_);
    times_in_element_ = find_times(payload_);
  } else if (!find_room_for_id()) {
    throw std::invalid_argument(topic_.type + " has no room for a message's id");
  }
}

TypeFacts OwnType::examine(const std::string& type) {
  TopicRow topic;
  topic.type = type;
  topic.real_stamps = true;
  try {
    OwnType own(topic);
    const bool holds_id = own.find_room_for_id();
    const std::size_t bytes = own.serialized_bytes(own.make(0, {}).get());
    return {"", own.header_.member != nullptr, holds_id, own.payload_.member != nullptr, bytes};
  } catch (const std::exception& error) {
    return {error.what()};
  }
}

std::shared_ptr<void> OwnType::blank() const {
  void* memory = ::operator new(members_.size_of_);
  members_.init_function(memory, rosidl_runtime_cpp::MessageInitialization::ALL);
  return {memory, [fini = members_.fini_function](void* message) {
            fini(message);
            ::operator delete(message);
          }};
}

std::shared_ptr<void> OwnType::make(MessageId id, Buffer&& /*used*/) const {
  auto message = blank();
  fill_payload(message.get(), count_);
  write_id(message.get(), id);
  write_times(message.get(), id);
  return message;
}

Message OwnType::received(std::shared_ptr<const void> message, bool intra_process,
                          Pool* /*pool*/) const {
  return {id_of(message.get()), message.get(), intra_process, std::move(message)};
}

Evidence OwnType::evidence() const {
  const std::string bytes = std::to_string(serialized_bytes(make(0, {}).get()));
  return {{"generic." + topic_.name, topic_.type + ", " + bytes + " bytes"}};
}

// The middleware says what an element adds. Eight of them even out its padding.
std::size_t OwnType::elements_for(std::size_t bytes) const {
  if (payload_.member == nullptr || bytes == 0) {
    return 0;
  }
  if (takes_text(*payload_.member)) {
    return 1;
  }
  const auto size_with = [this](std::size_t count) {
    const auto message = blank();
    fill_payload(message.get(), count);
    return serialized_bytes(message.get());
  };
  const std::size_t eight = size_with(16) - size_with(8);
  return (8 * bytes + eight - 1) / eight;
}

std::size_t OwnType::serialized_bytes(const void* message) const {
  rmw_serialized_message_t wire = rmw_get_zero_initialized_serialized_message();
  const rcutils_allocator_t allocator = rcutils_get_default_allocator();
  check(rmw_serialized_message_init(&wire, 0, &allocator), "making a buffer");
  const rmw_ret_t result = rmw_serialize(message, type_support_, &wire);
  const std::size_t bytes = wire.buffer_length;
  check(rmw_serialized_message_fini(&wire), "freeing a buffer");
  check(result, "serializing");
  return bytes;
}

// Numbers are 1, so that no allocator can stand in for the write with fresh pages. A real node
// could take that for a command, and gets 0.
void OwnType::fill_payload(void* message, std::size_t count) const {
  if (count == 0) {
    return;
  }
  const Member& member = *payload_.member;
  void* field = &at<char>(message, payload_.offset);
  if (bits_of(member) > 0) {
    visit_number(member, [&](auto zero) {
      at<std::vector<decltype(zero)>>(field).assign(count, topic_.real_stamps ? 0 : 1);
    });
    return;
  }
  if (member.is_array_) {
    member.resize_function(field, count);
  }
  if (takes_text(member)) {
    at<std::string>(member.is_array_ ? member.get_function(field, 0) : field)
        .assign(topic_.bytes, 'x');
  }
}

// The payload grows by as few elements as the id needs.
bool OwnType::find_room_for_id() {
  if (header_.member != nullptr) {
    return true;
  }
  for (std::size_t count = count_; count <= count_ + kIdBits; ++count) {
    if (id_ = find_id(members_, payload_, count); !id_.empty()) {
      count_ = count;
      return true;
    }
  }
  return false;
}

void OwnType::write_id(void* message, MessageId id) const {
  if (header_.member != nullptr) {
    stamp(at<std_msgs::msg::Header>(message, header_.offset), id);
  }
  for (const Field& field : id_) {
    void* place = address_of(field, payload_, message);
    if (is_text(*field.member)) {
      const std::string digits = std::to_string(id);
      at<std::string>(place).replace(0, kIdDigits,
                                     std::string(kIdDigits - digits.size(), '0') + digits);
    }
    const int bits = bits_of(*field.member);
    visit_number(*field.member, [&](auto zero) {
      at<decltype(zero)>(place) = static_cast<decltype(zero)>(id & ((MessageId{1} << bits) - 1));
    });
    id >>= bits;
  }
}

void OwnType::write_times(void* message, MessageId id) const {
  for (const std::size_t offset : times_) {
    stamp(at<Time>(message, offset), id);
  }
  for (const std::size_t offset : times_in_element_) {
    for (std::size_t element = 0; element < count_; ++element) {
      stamp(at<Time>(address_of({nullptr, offset, element}, payload_, message)), id);
    }
  }
}

MessageId OwnType::first_time_in(void* message) const {
  if (!times_.empty()) {
    return id_in(at<Time>(message, times_.front()));
  }
  void* place = address_of({nullptr, times_in_element_.front(), 0}, payload_, message);
  return place != nullptr ? id_in(at<Time>(place)) : 0;
}

// Introspection's accessors take no const, and nothing is written here.
MessageId OwnType::id_of(const void* message) const {
  void* start = const_cast<void*>(message);
  if (header_.member != nullptr) {
    return id_in(at<std_msgs::msg::Header>(start, header_.offset));
  }
  if (!times_.empty() || !times_in_element_.empty()) {
    return first_time_in(start);
  }
  MessageId id = 0;
  for (auto field = id_.rbegin(); field != id_.rend(); ++field) {
    void* place = address_of(*field, payload_, start);
    if (place == nullptr) {
      return 0;
    }
    if (is_text(*field->member)) {
      return std::strtoull(at<std::string>(place).substr(0, kIdDigits).c_str(), nullptr, 10);
    }
    id <<= bits_of(*field->member);
    visit_number(*field->member, [&](auto zero) {
      id |= whole_number(static_cast<double>(at<decltype(zero)>(place)));
    });
  }
  return id;
}

}  // namespace rosbench
