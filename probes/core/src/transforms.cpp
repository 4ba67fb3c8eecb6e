#include "rosbench/transforms.hpp"

#include <algorithm>
#include <cmath>

namespace rosbench {

namespace {

// Above this the sine of the angle is too small to divide by.
constexpr double kNearlyParallel = 0.9995;

double dot(const Quaternion& a, const Quaternion& b) {
  return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

Quaternion mix(const Quaternion& a, double of_a, const Quaternion& b, double of_b) {
  return {of_a * a.x + of_b * b.x, of_a * a.y + of_b * b.y, of_a * a.z + of_b * b.z,
          of_a * a.w + of_b * b.w};
}

Quaternion product(const Quaternion& a, const Quaternion& b) {
  return {
      a.w * b.x + a.x * b.w + a.y * b.z - a.z * b.y, a.w * b.y - a.x * b.z + a.y * b.w + a.z * b.x,
      a.w * b.z + a.x * b.y - a.y * b.x + a.z * b.w, a.w * b.w - a.x * b.x - a.y * b.y - a.z * b.z};
}

Vector3 cross(const Vector3& a, const Vector3& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

Vector3 rotated(const Vector3& v, const Quaternion& by) {
  const Vector3 axis{by.x, by.y, by.z};
  const Vector3 once = cross(axis, v);
  const Vector3 twice = cross(axis, once);
  return {v.x + 2 * (by.w * once.x + twice.x), v.y + 2 * (by.w * once.y + twice.y),
          v.z + 2 * (by.w * once.z + twice.z)};
}

Vector3 lerp(const Vector3& from, const Vector3& to, double fraction) {
  return {from.x + (to.x - from.x) * fraction, from.y + (to.y - from.y) * fraction,
          from.z + (to.z - from.z) * fraction};
}

}  // namespace

Quaternion slerp(const Quaternion& from, const Quaternion& to, double fraction) {
  const double cosine = dot(from, to);
  const double sign = cosine < 0 ? -1 : 1;
  if (sign * cosine > kNearlyParallel) {
    const Quaternion q = mix(from, 1 - fraction, to, sign * fraction);
    const double length = std::sqrt(dot(q, q));
    return {q.x / length, q.y / length, q.z / length, q.w / length};
  }
  const double angle = std::acos(sign * cosine);
  const double sine = std::sin(angle);
  return mix(from, std::sin((1 - fraction) * angle) / sine, to,
             sign * std::sin(fraction * angle) / sine);
}

Transform compose(const Transform& parent, const Transform& child) {
  const Vector3& origin = parent.translation;
  const Vector3 offset = rotated(child.translation, parent.rotation);
  return {{origin.x + offset.x, origin.y + offset.y, origin.z + offset.z},
          product(parent.rotation, child.rotation)};
}

Transform TransformBuffer::at(double time) const {
  const auto after =
      std::upper_bound(samples_.begin() + 1, samples_.end() - 1, time,
                       [](double wanted, const Sample& sample) { return wanted < sample.time; });
  const auto before = after - 1;
  const double fraction = (time - before->time) / (after->time - before->time);
  return {lerp(before->transform.translation, after->transform.translation, fraction),
          slerp(before->transform.rotation, after->transform.rotation, fraction)};
}

}  // namespace rosbench
