#include "rosbench/pattern.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <functional>
#include <vector>

namespace rosbench {
namespace {

using sensor_msgs::msg::Image;
using sensor_msgs::msg::Imu;

TopicRow topic() { return {"data", "", 600, 30, 20}; }

template <typename T>
T patterned() {
  T message;
  write_pattern(message, make_id(7, 1000), topic());
  return message;
}

TEST(Pattern, AnImageCountsOnFromItsSequenceNumber) {
  const auto image = patterned<Image>();
  EXPECT_EQ(id_in(image.header), make_id(7, 1000));
  EXPECT_EQ(image.header.frame_id, "verified");
  EXPECT_EQ(image.data.at(0), 247);
  EXPECT_EQ(image.data.at(4), 0);
  EXPECT_EQ(image.data.at(599), 93);
  EXPECT_EQ(faults_in(image, topic()), 0U);
}

TEST(Pattern, AnyOneWrongByteOfAnImageIsCaught) {
  for (std::size_t index = 0; index < topic().bytes; ++index) {
    auto image = patterned<Image>();
    image.data[index] ^= 1U;
    ASSERT_EQ(faults_in(image, topic()), 1U) << index;
  }
}

TEST(Pattern, AnyOneWrongFieldOfAnImageIsCaught) {
  const std::vector<std::function<void(Image&)>> damages{
      [](Image& image) { ++image.width; },
      [](Image& image) { ++image.height; },
      [](Image& image) { ++image.step; },
      [](Image& image) { image.encoding = "rgb8"; },
      [](Image& image) { image.data.pop_back(); },
      [](Image& image) { image.header.frame_id = "base_link"; },
      [](Image& image) { ++image.header.stamp.nanosec; }};
  for (std::size_t index = 0; index < damages.size(); ++index) {
    auto image = patterned<Image>();
    damages[index](image);
    EXPECT_GT(faults_in(image, topic()), 0U) << index;
  }
}

// Through memory, so that the order is the type's own and not the pattern's.
TEST(Pattern, AnImusDoublesRiseInTheirOrderAndAnyOneWrongIsCaught) {
  for (std::size_t index = 0; index < 37; ++index) {
    auto imu = patterned<Imu>();
    ASSERT_EQ(faults_in(imu, topic()), 0U);
    char* place = reinterpret_cast<char*>(&imu.orientation) + index * sizeof(double);
    double value = 0;
    std::memcpy(&value, place, sizeof(value));
    ASSERT_EQ(value, 1000 + static_cast<double>(index) / 64);
    value = std::nextafter(value, 0);
    std::memcpy(place, &value, sizeof(value));
    ASSERT_EQ(faults_in(imu, topic()), 1U) << index;
  }
}

TEST(Pattern, AnImusWrongFrameIsCaught) {
  auto imu = patterned<Imu>();
  imu.header.frame_id = "base_link";
  EXPECT_EQ(faults_in(imu, topic()), 1U);
}

}  // namespace
}  // namespace rosbench
