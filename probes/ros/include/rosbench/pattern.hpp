// The contents of a verified topic's messages, which follow from their sequence numbers.
#pragma once

#include <cstddef>
#include <cstdint>

#include "rosbench/standard_types.hpp"

namespace rosbench {
namespace pattern {

constexpr const char* kFrame = "verified";
constexpr const char* kEncoding = "mono8";
// A prime, so that a block which has moved by a power of two shows.
constexpr std::uint64_t kModulus = 251;

inline std::uint8_t byte_at(std::uint64_t sequence, std::size_t index) {
  return static_cast<std::uint8_t>((sequence + index) % kModulus);
}

// Visits each double, in the order of declaration, with the value that belongs there.
template <typename Imu, typename Visitor>
void for_each_double(Imu& imu, const Visitor& visit) {
  double expected = sequence_of(id_in(imu.header));
  const auto next = [&](auto& value) {
    visit(value, expected);
    expected += 1.0 / 64;
  };
  const auto part = [&](auto& covariance, auto&... values) {
    (next(values), ...);
    for (auto& value : covariance) {
      next(value);
    }
  };
  auto& turn = imu.orientation;
  auto& spin = imu.angular_velocity;
  auto& push = imu.linear_acceleration;
  part(imu.orientation_covariance, turn.x, turn.y, turn.z, turn.w);
  part(imu.angular_velocity_covariance, spin.x, spin.y, spin.z);
  part(imu.linear_acceleration_covariance, push.x, push.y, push.z);
}

template <typename T, typename U>
std::uint64_t differs(const T& value, const U& expected) {
  return value == expected ? 0 : 1;
}

}  // namespace pattern

// Each writes the whole message, its id included.
inline void write_pattern(sensor_msgs::msg::Image& image, MessageId id, const TopicRow& topic) {
  stamp(image.header, id);
  image.header.frame_id = pattern::kFrame;
  image.width = image.step = topic.width;
  image.height = topic.height;
  image.encoding = pattern::kEncoding;
  image.data.resize(topic.bytes);
  for (std::size_t index = 0; index < image.data.size(); ++index) {
    image.data[index] = pattern::byte_at(sequence_of(id), index);
  }
}

inline void write_pattern(sensor_msgs::msg::Imu& imu, MessageId id, const TopicRow& /*topic*/) {
  stamp(imu.header, id);
  imu.header.frame_id = pattern::kFrame;
  pattern::for_each_double(imu, [](double& value, double expected) { value = expected; });
}

// Each counts the fields and the bytes that are wrong.
inline std::uint64_t faults_in(const sensor_msgs::msg::Image& image, const TopicRow& topic) {
  using pattern::differs;
  std::uint64_t faults = differs(image.header.frame_id, pattern::kFrame) +
                         differs(image.encoding, pattern::kEncoding) +
                         differs(image.width, topic.width) + differs(image.step, topic.width) +
                         differs(image.height, topic.height) +
                         differs(image.data.size(), topic.bytes);
  const std::uint32_t sequence = sequence_of(id_in(image.header));
  for (std::size_t index = 0; index < image.data.size(); ++index) {
    faults += differs(image.data[index], pattern::byte_at(sequence, index));
  }
  return faults;
}

inline std::uint64_t faults_in(const sensor_msgs::msg::Imu& imu, const TopicRow& /*topic*/) {
  using pattern::differs;
  std::uint64_t faults = differs(imu.header.frame_id, pattern::kFrame);
  pattern::for_each_double(
      imu, [&](double value, double expected) { faults += differs(value, expected); });
  return faults;
}

}  // namespace rosbench
