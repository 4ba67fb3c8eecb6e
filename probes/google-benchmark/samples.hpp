// The values that every format is given, and the checksum that every reader must arrive at.
#pragma once

#include <cmath>
#include <sensor_msgs/msg/imu.hpp>
#include <sensor_msgs/msg/point_cloud2.hpp>

#include "checksum.hpp"

namespace rosbench {

using Header = std_msgs::msg::Header;
using Imu = sensor_msgs::msg::Imu;
using Cloud = sensor_msgs::msg::PointCloud2;

inline Header sample_header(const char* frame) {
  Header header;
  header.stamp.sec = 1'700'000'000;
  header.stamp.nanosec = 123'456'789;
  header.frame_id = frame;
  return header;
}

// No two values are alike, so a swap shows, and none is a zero that a format could leave out.
inline Imu sample_imu() {
  Imu imu;
  imu.header = sample_header("imu_link");
  double count = 0;
  for (double* each :
       {&imu.orientation.x, &imu.orientation.y, &imu.orientation.z, &imu.orientation.w,
        &imu.angular_velocity.x, &imu.angular_velocity.y, &imu.angular_velocity.z,
        &imu.linear_acceleration.x, &imu.linear_acceleration.y, &imu.linear_acceleration.z}) {
    *each = std::sin(++count);
  }
  for (auto* covariance : {&imu.orientation_covariance, &imu.angular_velocity_covariance,
                           &imu.linear_acceleration_covariance}) {
    for (double& each : *covariance) {
      each = std::sin(++count);
    }
  }
  return imu;
}

// One turn of a 128-beam lidar: 131,072 points of four floats.
inline Cloud sample_cloud() {
  Cloud cloud;
  cloud.header = sample_header("lidar_link");
  cloud.height = 128;
  cloud.width = 1024;
  for (const char* name : {"x", "y", "z", "intensity"}) {
    auto& field = cloud.fields.emplace_back();
    field.name = name;
    field.offset = cloud.point_step;
    field.datatype = sensor_msgs::msg::PointField::FLOAT32;
    field.count = 1;
    cloud.point_step += sizeof(float);
  }
  cloud.row_step = cloud.point_step * cloud.width;
  cloud.is_dense = true;
  cloud.data.resize(size_t{cloud.row_step} * cloud.height);
  for (size_t at = 0; at < cloud.data.size(); at += sizeof(float)) {
    const float value = std::sqrt(static_cast<float>(at + 1));
    std::memcpy(&cloud.data[at], &value, sizeof value);
  }
  return cloud;
}

inline Checksum checksum_of(const Header& header) {
  Checksum sum;
  sum.integers(header.stamp.sec, header.stamp.nanosec);
  sum.text(header.frame_id);
  return sum;
}

inline uint64_t checksum_of(const Imu& imu) {
  Checksum sum = checksum_of(imu.header);
  sum.reals(imu.orientation.x, imu.orientation.y, imu.orientation.z, imu.orientation.w);
  for (const auto* each : {&imu.angular_velocity, &imu.linear_acceleration}) {
    sum.reals(each->x, each->y, each->z);
  }
  for (const auto* each : {&imu.orientation_covariance, &imu.angular_velocity_covariance,
                           &imu.linear_acceleration_covariance}) {
    sum.array(each->data(), each->size());
  }
  return sum.value();
}

inline uint64_t checksum_of(const Cloud& cloud) {
  Checksum sum = checksum_of(cloud.header);
  sum.integers(cloud.height, cloud.width, cloud.is_bigendian, cloud.point_step, cloud.row_step,
               cloud.is_dense);
  for (const auto& field : cloud.fields) {
    sum.text(field.name);
    sum.integers(field.offset, field.datatype, field.count);
  }
  sum.bytes({cloud.data.data(), cloud.data.size()});
  return sum.value();
}

}  // namespace rosbench
