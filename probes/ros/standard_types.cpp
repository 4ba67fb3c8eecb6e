#include "rosbench/standard_types.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <string>

#include "rosbench/message.hpp"
#include "rosbench/pool.hpp"

namespace rosbench {
namespace {

// As in src/rosbench/model/message_types.py.
constexpr std::size_t kPointBytes = 16;
constexpr std::size_t kRangeBytes = 4;
constexpr std::size_t kJointBytes = 40;
[[maybe_unused]] constexpr std::size_t kTransformBytes = 96;

constexpr float kRadius = 5;

std::size_t count_of(const TopicRow& topic, std::size_t unit) {
  return std::max<std::size_t>(1, topic.bytes / unit);
}

std::string numbered(const char* stem, std::size_t number) {
  const std::string digits = std::to_string(number);
  return stem + std::string(4 - std::min<std::size_t>(4, digits.size()), '0') + digits;
}

// 16 by 16 grey pixels. Each Huffman table has one code, so the four blocks are one zero byte.
Buffer grey_jpeg() {
  Buffer bytes{0xFF, 0xD8, 0xFF, 0xDB, 0, 67, 0};
  bytes.resize(bytes.size() + 64, 1);
  const auto append = [&](const Buffer& more) {
    std::copy(more.begin(), more.end(), std::back_inserter(bytes));
  };
  append({0xFF, 0xC0, 0, 11, 8, 0, 16, 0, 16, 1, 1, 0x11, 0});
  for (const std::uint8_t table : {0x00, 0x10}) {
    append({0xFF, 0xC4, 0, 20, table, 1});
    append(Buffer(16, 0));
  }
  append({0xFF, 0xDA, 0, 8, 1, 1, 0, 0, 63, 0, 0, 0xFF, 0xD9});
  return bytes;
}

// Points on a circle. Few enough to stay in the cache, so that copying costs what filling does.
Buffer ring_of_points() {
  constexpr std::size_t kPoints = 360;
  Buffer bytes(kPoints * kPointBytes);
  for (std::size_t index = 0; index < kPoints; ++index) {
    const auto angle = static_cast<float>(2 * M_PI * static_cast<double>(index) / kPoints);
    const std::array<float, 4> point{kRadius * std::cos(angle), kRadius * std::sin(angle), 0, 1};
    std::memcpy(&bytes[index * kPointBytes], point.data(), kPointBytes);
  }
  return bytes;
}

}  // namespace

void fill(sensor_msgs::msg::Image& image, const TopicRow& topic) {
  image.width = image.step = topic.width;
  image.height = topic.height;
  image.encoding = "mono8";
  image.data.assign(topic.bytes, kFillByte);
}

// Decoders stop at the end of the picture, and so pass over the rest.
void fill(sensor_msgs::msg::CompressedImage& image, const TopicRow& topic) {
  static const Buffer picture = grey_jpeg();
  image.format = "jpeg";
  image.data.assign(std::max(topic.bytes, picture.size()), kFillByte);
  std::copy(picture.begin(), picture.end(), image.data.begin());
}

void fill(sensor_msgs::msg::PointCloud2& cloud, const TopicRow& topic) {
  static const Buffer ring = ring_of_points();
  cloud.fields.reserve(4);
  for (const char* name : {"x", "y", "z", "intensity"}) {
    auto& field = cloud.fields.emplace_back();
    field.name = name;
    field.offset = (cloud.fields.size() - 1) * sizeof(float);
    field.datatype = sensor_msgs::msg::PointField::FLOAT32;
    field.count = 1;
  }
  cloud.height = 1;
  cloud.width = count_of(topic, kPointBytes);
  cloud.point_step = kPointBytes;
  cloud.row_step = cloud.width * cloud.point_step;
  cloud.is_dense = true;
  cloud.data.reserve(cloud.row_step);
  while (const std::size_t more = std::min(ring.size(), cloud.row_step - cloud.data.size())) {
    cloud.data.insert(cloud.data.end(), ring.data(), ring.data() + more);
  }
}

void fill(sensor_msgs::msg::LaserScan& scan, const TopicRow& topic) {
  const std::size_t count = count_of(topic, kRangeBytes);
  const double step = 2 * M_PI / static_cast<double>(count);
  scan.angle_min = static_cast<float>(-M_PI);
  scan.angle_max = static_cast<float>(M_PI - step);
  scan.angle_increment = static_cast<float>(step);
  scan.range_min = 0.1F;
  scan.range_max = 30;
  scan.ranges.assign(count, kRadius);
}

void fill(sensor_msgs::msg::JointState& joints, const TopicRow& topic) {
  const std::size_t count = count_of(topic, kJointBytes);
  joints.name.reserve(count);
  for (std::size_t index = 0; index < count; ++index) {
    joints.name.push_back(numbered("joint_", index));
  }
  for (auto* values : {&joints.position, &joints.velocity, &joints.effort}) {
    values->assign(count, 0);
  }
}

#ifdef ROSBENCH_HAS_TF2_MSGS
// A new transform is the identity.
void fill(tf2_msgs::msg::TFMessage& tree, const TopicRow& topic) {
  tree.transforms.resize(count_of(topic, kTransformBytes));
  for (std::size_t index = 0; index < tree.transforms.size(); ++index) {
    tree.transforms[index].child_frame_id = numbered("link_", index);
  }
}
#endif

}  // namespace rosbench
