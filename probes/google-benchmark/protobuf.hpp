// Protobuf, with messages and a buffer that are reused, so that neither direction allocates.
#pragma once

#include <sensors.pb.h>

#include <stdexcept>
#include <vector>

#include "samples.hpp"

namespace rosbench {

template <class Message>
class Protobuf {
 public:
  template <class Values>
  Bytes write(const Values& values) {
    fill(written_, values);
    buffer_.resize(written_.ByteSizeLong());
    written_.SerializeWithCachedSizesToArray(buffer_.data());
    return {buffer_.data(), buffer_.size()};
  }

  uint64_t read(Bytes bytes) {
    if (!read_.ParseFromArray(bytes.data, static_cast<int>(bytes.size))) {
      throw std::runtime_error("Protobuf could not parse the message");
    }
    return consume(read_);
  }

 private:
  static void fill(proto::Header& to, const Header& from) {
    proto::Time& stamp = *to.mutable_stamp();
    stamp.set_sec(from.stamp.sec);
    stamp.set_nanosec(from.stamp.nanosec);
    to.set_frame_id(from.frame_id);
  }

  template <class To, class From>
  static void fill_xyz(To& to, const From& from) {
    to.set_x(from.x);
    to.set_y(from.y);
    to.set_z(from.z);
  }

  static void fill(google::protobuf::RepeatedField<double>& to, const std::array<double, 9>& from) {
    to.Clear();
    to.Add(from.begin(), from.end());
  }

  static void fill(proto::Imu& to, const Imu& from) {
    fill(*to.mutable_header(), from.header);
    fill_xyz(*to.mutable_orientation(), from.orientation);
    to.mutable_orientation()->set_w(from.orientation.w);
    fill_xyz(*to.mutable_angular_velocity(), from.angular_velocity);
    fill_xyz(*to.mutable_linear_acceleration(), from.linear_acceleration);
    fill(*to.mutable_orientation_covariance(), from.orientation_covariance);
    fill(*to.mutable_angular_velocity_covariance(), from.angular_velocity_covariance);
    fill(*to.mutable_linear_acceleration_covariance(), from.linear_acceleration_covariance);
  }

  static void fill(proto::PointCloud2& to, const Cloud& from) {
    fill(*to.mutable_header(), from.header);
    to.set_height(from.height);
    to.set_width(from.width);
    to.clear_fields();
    for (const auto& each : from.fields) {
      proto::PointField& field = *to.add_fields();
      field.set_name(each.name);
      field.set_offset(each.offset);
      field.set_datatype(each.datatype);
      field.set_count(each.count);
    }
    to.set_is_bigendian(from.is_bigendian);
    to.set_point_step(from.point_step);
    to.set_row_step(from.row_step);
    // set_data would go through a temporary string.
    to.mutable_data()->assign(reinterpret_cast<const char*>(from.data.data()), from.data.size());
    to.set_is_dense(from.is_dense);
  }

  static Checksum consume(const proto::Header& header) {
    Checksum sum;
    sum.integers(header.stamp().sec(), header.stamp().nanosec());
    sum.text(header.frame_id());
    return sum;
  }

  static uint64_t consume(const proto::Imu& imu) {
    Checksum sum = consume(imu.header());
    const proto::Quaternion& turn = imu.orientation();
    sum.reals(turn.x(), turn.y(), turn.z(), turn.w());
    for (const auto* each : {&imu.angular_velocity(), &imu.linear_acceleration()}) {
      sum.reals(each->x(), each->y(), each->z());
    }
    for (const auto* each : {&imu.orientation_covariance(), &imu.angular_velocity_covariance(),
                             &imu.linear_acceleration_covariance()}) {
      sum.array(each->data(), each->size());
    }
    return sum.value();
  }

  static uint64_t consume(const proto::PointCloud2& cloud) {
    Checksum sum = consume(cloud.header());
    sum.integers(cloud.height(), cloud.width(), cloud.is_bigendian(), cloud.point_step(),
                 cloud.row_step(), cloud.is_dense());
    for (const auto& field : cloud.fields()) {
      sum.text(field.name());
      sum.integers(field.offset(), field.datatype(), field.count());
    }
    sum.bytes({reinterpret_cast<const uint8_t*>(cloud.data().data()), cloud.data().size()});
    return sum.value();
  }

  std::vector<uint8_t> buffer_;
  Message written_;
  Message read_;
};

}  // namespace rosbench
