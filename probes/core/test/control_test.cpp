#include "rosbench/control.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

namespace rosbench {
namespace {

Quaternion about_x(double angle) { return {std::sin(angle / 2), 0, 0, std::cos(angle / 2)}; }

TEST(Controller, ReachesThePositionsThatEveryLanguageMust) {
  std::ifstream file(ROSBENCH_CONTROL_VECTORS);
  const auto vectors = nlohmann::json::parse(file);
  ASSERT_FALSE(vectors.empty());
  for (const auto& vector : vectors) {
    Controller controller(vector.at("period_ns").get<Nanos>());
    ControlState state;
    const auto steps = vector.at("steps").get<std::uint64_t>();
    for (std::uint64_t step = 0; step < steps; ++step) {
      state = controller.step();
    }
    EXPECT_EQ(state.step, steps - 1);
    EXPECT_NEAR(state.position[0], vector.at("q0").get<double>(), 1e-9) << vector;
  }
}

TEST(Controller, PullsTheSecondJointTowardsTheTargetsDistance) {
  const ControlState state = Controller(1'000'000).step();
  EXPECT_NEAR(state.torque[1], 60, 1e-12);
  EXPECT_NEAR(state.velocity[1], 0.06, 1e-12);
  EXPECT_NEAR(state.position[1], 0.00006, 1e-12);
}

TEST(Loopback, ReadsBackEachStateThatItSends) {
  Loopback loopback;
  for (std::uint64_t step = 0; step < 1000; ++step) {
    ASSERT_TRUE(loopback.carry({step, {1, 2}, {3, 4}, {5, 6}}));
    ASSERT_EQ(loopback.last_read().step, step);
  }
  EXPECT_EQ(loopback.last_read().torque[1], 6);
}

TEST(Transforms, SlerpTurnsEvenlyAlongTheShorterArc) {
  for (const double end : {2.0, 2.0 - 2 * M_PI}) {
    const Quaternion between = slerp(about_x(0), about_x(end), 0.25);
    EXPECT_NEAR(between.x, about_x(0.5).x, 1e-12);
    EXPECT_NEAR(between.w, about_x(0.5).w, 1e-12);
  }
}

TEST(Transforms, ComposeInThreeDimensions) {
  const Transform roll{{1, 2, 3}, about_x(M_PI / 2)};
  const Transform yaw{{0, 1, 0}, {0, 0, M_SQRT1_2, M_SQRT1_2}};
  const Vector3 end = compose(compose(roll, yaw), {{1, 0, 0}, about_x(0)}).translation;
  EXPECT_NEAR(end.x, 1, 1e-12);
  EXPECT_NEAR(end.y, 2, 1e-12);
  EXPECT_NEAR(end.z, 5, 1e-12);
}

}  // namespace
}  // namespace rosbench
