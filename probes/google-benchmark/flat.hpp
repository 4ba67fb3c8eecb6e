// FlatBuffers: written with a builder that is reused, and read in place.
#pragma once

#include <sensors_generated.h>

#include <stdexcept>
#include <vector>

#include "samples.hpp"

namespace rosbench {

template <class Table, bool kVerified>
class Flat {
 public:
  template <class Values>
  Bytes write(const Values& values) {
    builder_.Clear();
    builder_.Finish(build(values));
    return {builder_.GetBufferPointer(), builder_.GetSize()};
  }

  uint64_t read(Bytes bytes) {
    if constexpr (kVerified) {
      if (!flatbuffers::Verifier(bytes.data, bytes.size).VerifyBuffer<Table>(nullptr)) {
        throw std::runtime_error("FlatBuffers' verifier refused the message");
      }
    }
    return consume(*flatbuffers::GetRoot<Table>(bytes.data));
  }

 private:
  static flat::Vector3 vector_of(const geometry_msgs::msg::Vector3& from) {
    return {from.x, from.y, from.z};
  }

  // Before release 2, a struct's constructor takes no array.
  static flat::Covariance covariance_of(const std::array<double, 9>& from) {
    flat::Covariance to;
    std::memcpy(to.mutable_values()->data(), from.data(), sizeof from);
    return to;
  }

  flatbuffers::Offset<flat::Header> build(const Header& from) {
    const flat::Time stamp(from.stamp.sec, from.stamp.nanosec);
    return flat::CreateHeader(builder_, &stamp, builder_.CreateString(from.frame_id));
  }

  flatbuffers::Offset<flat::Imu> build(const Imu& from) {
    const auto& turn = from.orientation;
    const flat::Quaternion orientation(turn.x, turn.y, turn.z, turn.w);
    const auto velocity = vector_of(from.angular_velocity);
    const auto acceleration = vector_of(from.linear_acceleration);
    const auto of_orientation = covariance_of(from.orientation_covariance);
    const auto of_velocity = covariance_of(from.angular_velocity_covariance);
    const auto of_acceleration = covariance_of(from.linear_acceleration_covariance);
    return flat::CreateImu(builder_, build(from.header), &orientation, &of_orientation, &velocity,
                           &of_velocity, &acceleration, &of_acceleration);
  }

  flatbuffers::Offset<flat::PointCloud2> build(const Cloud& from) {
    const auto data = builder_.CreateVector(from.data);
    fields_.clear();
    for (const auto& each : from.fields) {
      fields_.push_back(flat::CreatePointField(builder_, builder_.CreateString(each.name),
                                               each.offset, each.datatype, each.count));
    }
    const auto fields = builder_.CreateVector(fields_);
    return flat::CreatePointCloud2(builder_, build(from.header), from.height, from.width, fields,
                                   from.is_bigendian, from.point_step, from.row_step, data,
                                   from.is_dense);
  }

  static std::string_view view_of(const flatbuffers::String* text) {
    return {text->c_str(), text->size()};
  }

  static Checksum consume(const flat::Header& header) {
    Checksum sum;
    sum.integers(header.stamp()->sec(), header.stamp()->nanosec());
    sum.text(view_of(header.frame_id()));
    return sum;
  }

  static uint64_t consume(const flat::Imu& imu) {
    Checksum sum = consume(*imu.header());
    const flat::Quaternion& turn = *imu.orientation();
    sum.reals(turn.x(), turn.y(), turn.z(), turn.w());
    for (const auto* each : {imu.angular_velocity(), imu.linear_acceleration()}) {
      sum.reals(each->x(), each->y(), each->z());
    }
    for (const auto* each : {imu.orientation_covariance(), imu.angular_velocity_covariance(),
                             imu.linear_acceleration_covariance()}) {
      sum.array(each->values()->data(), each->values()->size());
    }
    return sum.value();
  }

  static uint64_t consume(const flat::PointCloud2& cloud) {
    Checksum sum = consume(*cloud.header());
    sum.integers(cloud.height(), cloud.width(), cloud.is_bigendian(), cloud.point_step(),
                 cloud.row_step(), cloud.is_dense());
    for (const auto* field : *cloud.fields()) {
      sum.text(view_of(field->name()));
      sum.integers(field->offset(), field->datatype(), field->count());
    }
    sum.bytes({cloud.data()->data(), cloud.data()->size()});
    return sum.value();
  }

  flatbuffers::FlatBufferBuilder builder_;
  std::vector<flatbuffers::Offset<flat::PointField>> fields_;
};

}  // namespace rosbench
