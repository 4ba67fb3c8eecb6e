// Rigid transforms, and a buffer that interpolates between samples of one.
#pragma once

#include <utility>
#include <vector>

namespace rosbench {

struct Vector3 {
  double x, y, z;
};

struct Quaternion {
  double x, y, z, w;
};

struct Transform {
  Vector3 translation;
  Quaternion rotation;
};

// Along the shorter arc.
Quaternion slerp(const Quaternion& from, const Quaternion& to, double fraction);

// The child's frame as the parent's own parent sees it.
Transform compose(const Transform& parent, const Transform& child);

class TransformBuffer {
 public:
  struct Sample {
    double time;
    Transform transform;
  };

  // Two or more, in order of time.
  explicit TransformBuffer(std::vector<Sample> samples) : samples_(std::move(samples)) {}

  Transform at(double time) const;

 private:
  std::vector<Sample> samples_;
};

}  // namespace rosbench
