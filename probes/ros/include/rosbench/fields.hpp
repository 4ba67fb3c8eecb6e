// Finding the fields of a C++ message whose type is known only at run time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <rosidl_typesupport_introspection_cpp/field_types.hpp>
#include <rosidl_typesupport_introspection_cpp/message_introspection.hpp>
#include <vector>

namespace rosbench {

namespace introspection = rosidl_typesupport_introspection_cpp;
using Member = introspection::MessageMember;
using Members = introspection::MessageMembers;

// An id has fewer than 2^21 publishers in it. In a string it has a fixed number of digits.
constexpr int kIdBits = 53;
constexpr std::size_t kIdDigits = 20;

struct Field {
  const Member* member = nullptr;      // null if there is no such field
  std::size_t offset = 0;              // from the start of the message, or else of
  std::optional<std::size_t> element;  // this element of the payload
};

// Calls `visit` with a zero of the member's type, if that is a number.
template <typename Visitor>
void visit_number(const Member& member, const Visitor& visit) {
  const auto when = [&](std::uint8_t type, auto zero) {
    if (member.type_id_ == type) {
      visit(zero);
    }
  };
  when(introspection::ROS_TYPE_OCTET, std::uint8_t{});
  when(introspection::ROS_TYPE_UINT8, std::uint8_t{});
  when(introspection::ROS_TYPE_INT8, std::int8_t{});
  when(introspection::ROS_TYPE_UINT16, std::uint16_t{});
  when(introspection::ROS_TYPE_INT16, std::int16_t{});
  when(introspection::ROS_TYPE_UINT32, std::uint32_t{});
  when(introspection::ROS_TYPE_INT32, std::int32_t{});
  when(introspection::ROS_TYPE_UINT64, std::uint64_t{});
  when(introspection::ROS_TYPE_INT64, std::int64_t{});
  when(introspection::ROS_TYPE_FLOAT, float{});
  when(introspection::ROS_TYPE_DOUBLE, double{});
}

// How many bits of a whole number the member holds exactly. 0 if it is not a number.
int bits_of(const Member& member);
bool is_text(const Member& member);

// The std_msgs/Header among the message's own fields.
Field find_header(const Members& members);

// The offset of each builtin_interfaces/Time that is in no sequence, at any depth.
std::vector<std::size_t> find_times(const Members& members);
// The same, within one element of a sequence.
std::vector<std::size_t> find_times(const Field& sequence);

// The outermost unbounded sequence, or else string, that is not in a header.
Field find_payload(const Members& members);

// Numbers with room for an id between them, or else a string, or else nothing. The payload counts
// as having `count` elements.
std::vector<Field> find_id(const Members& members, const Field& payload, std::size_t count);

}  // namespace rosbench
