// What each standard type holds beside its id. Real nodes read these, so each is well-formed.
#pragma once

#include <geometry_msgs/msg/twist.hpp>
#include <nav_msgs/msg/odometry.hpp>
#include <nav_msgs/msg/path.hpp>
#include <sensor_msgs/msg/compressed_image.hpp>
#include <sensor_msgs/msg/image.hpp>
#include <sensor_msgs/msg/imu.hpp>
#include <sensor_msgs/msg/joint_state.hpp>
#include <sensor_msgs/msg/laser_scan.hpp>
#include <sensor_msgs/msg/point_cloud2.hpp>
#include <std_msgs/msg/string.hpp>
#ifdef ROSBENCH_HAS_TF2_MSGS
#include <tf2_msgs/msg/tf_message.hpp>
#endif

#include "rosbench/message.hpp"
#include "rosbench/table.hpp"
#include "rosbench/type_list.hpp"

namespace rosbench {

inline void stamp(builtin_interfaces::msg::Time& time, MessageId id) {
  time.sec = static_cast<std::int32_t>(publisher_of(id));
  time.nanosec = sequence_of(id);
}

inline void stamp(std_msgs::msg::Header& header, MessageId id) {
  stamp(header.stamp, id);
  header.frame_id = "base_link";
}

inline MessageId id_in(const builtin_interfaces::msg::Time& time) {
  return make_id(static_cast<std::uint32_t>(time.sec), time.nanosec);
}

inline MessageId id_in(const std_msgs::msg::Header& header) { return id_in(header.stamp); }

// 0 for a value that is no id.
inline MessageId whole_number(double value) {
  return value >= 0 && value < 0x1p53 ? static_cast<MessageId>(value) : 0;
}

struct StandardTypes {
  template <typename Visitor>
  static void for_each(const Visitor& visit) {
    visit("sensor_msgs/Image", TypeTag<sensor_msgs::msg::Image>{});
    visit("sensor_msgs/CompressedImage", TypeTag<sensor_msgs::msg::CompressedImage>{});
    visit("sensor_msgs/PointCloud2", TypeTag<sensor_msgs::msg::PointCloud2>{});
    visit("sensor_msgs/LaserScan", TypeTag<sensor_msgs::msg::LaserScan>{});
    visit("sensor_msgs/JointState", TypeTag<sensor_msgs::msg::JointState>{});
    visit("sensor_msgs/Imu", TypeTag<sensor_msgs::msg::Imu>{});
    visit("nav_msgs/Odometry", TypeTag<nav_msgs::msg::Odometry>{});
    visit("nav_msgs/Path", TypeTag<nav_msgs::msg::Path>{});
    visit("geometry_msgs/Twist", TypeTag<geometry_msgs::msg::Twist>{});
    visit("std_msgs/String", TypeTag<std_msgs::msg::String>{});
#ifdef ROSBENCH_HAS_TF2_MSGS
    visit("tf2_msgs/TFMessage", TypeTag<tf2_msgs::msg::TFMessage>{});
#endif
  }
};

// Each writes the part whose size the topic sets. The others have none.
template <typename T>
void fill(T& /*message*/, const TopicRow& /*topic*/) {}
void fill(sensor_msgs::msg::Image& image, const TopicRow& topic);
void fill(sensor_msgs::msg::CompressedImage& image, const TopicRow& topic);
void fill(sensor_msgs::msg::PointCloud2& cloud, const TopicRow& topic);
void fill(sensor_msgs::msg::LaserScan& scan, const TopicRow& topic);
void fill(sensor_msgs::msg::JointState& joints, const TopicRow& topic);
#ifdef ROSBENCH_HAS_TF2_MSGS
void fill(tf2_msgs::msg::TFMessage& tree, const TopicRow& topic);
#endif

}  // namespace rosbench
