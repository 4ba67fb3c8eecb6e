#include "rosbench/control.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <system_error>
#include <utility>
#include <vector>

namespace rosbench {

namespace {

constexpr int kIntervals = 100;
constexpr double kIntervalS = 0.01;
constexpr double kStiffness = 100;
constexpr double kDamping = 20;
// With a longer step the integration would diverge.
constexpr double kLongestStepS = 0.01;

TransformBuffer link(int index) {
  std::vector<TransformBuffer::Sample> samples;
  const double radius = 0.1 * (index + 1);
  for (int sample = 0; sample <= kIntervals; ++sample) {
    const double angle = 2 * M_PI * sample / kIntervals;
    const double yaw = 0.2 * (index + 1) * std::sin(angle);
    samples.push_back({sample * kIntervalS,
                       {{radius * std::cos(angle), radius * std::sin(angle), 0.05 * index},
                        {0, 0, std::sin(yaw / 2), std::cos(yaw / 2)}}});
  }
  return TransformBuffer(std::move(samples));
}

int checked(int result) {
  if (result < 0) {
    throw std::system_error(errno, std::generic_category(), "the control loop's UDP sockets");
  }
  return result;
}

}  // namespace

Controller::Controller(Nanos period)
    : period_s_(static_cast<double>(period) / kNanosPerSecond), links_{link(0), link(1), link(2)} {}

const ControlState& Controller::step() {
  state_.step = steps_++;
  const double time = std::fmod(static_cast<double>(state_.step) * period_s_, 1);
  const Vector3 target =
      compose(compose(links_[0].at(time), links_[1].at(time)), links_[2].at(time)).translation;
  const std::array goal{std::atan2(target.y, target.x), std::hypot(target.x, target.y)};
  const double step_s = std::min(period_s_, kLongestStepS);
  for (std::size_t joint = 0; joint < goal.size(); ++joint) {
    state_.torque[joint] =
        kStiffness * (goal[joint] - state_.position[joint]) - kDamping * state_.velocity[joint];
    state_.velocity[joint] += state_.torque[joint] * step_s;
    state_.position[joint] += state_.velocity[joint] * step_s;
  }
  return state_;
}

Loopback::Socket::Socket()
    : fd(checked(socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0))) {}

Loopback::Socket::~Socket() { close(fd); }

Loopback::Loopback() {
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t length = sizeof(address);
  checked(bind(receiver_.fd, generic, length));
  checked(getsockname(receiver_.fd, generic, &length));
  checked(connect(sender_.fd, generic, length));
}

// A datagram that could not be sent shows as one that was not read.
bool Loopback::carry(const ControlState& state) {
  send(sender_.fd, &state, sizeof(state), 0);
  bool read_back = false;
  while (recv(receiver_.fd, &last_read_, sizeof(last_read_), 0) >= 0) {
    read_back = true;
  }
  return read_back;
}

}  // namespace rosbench
