// One step of a control loop: a transform look-up, two-joint PD, and the state sent by UDP.
#pragma once

#include <array>
#include <cstdint>

#include "rosbench/clock.hpp"
#include "rosbench/transforms.hpp"

namespace rosbench {

// The datagram, as it is on a little-endian host.
struct ControlState {
  std::uint64_t step = 0;
  std::array<double, 2> position{};
  std::array<double, 2> velocity{};
  std::array<double, 2> torque{};
};
static_assert(sizeof(ControlState) == 56);

// Two joints that follow a moving target.
class Controller {
 public:
  explicit Controller(Nanos period);

  const ControlState& step();

 private:
  double period_s_;
  std::array<TransformBuffer, 3> links_;
  std::uint64_t steps_ = 0;
  ControlState state_;
};

// A pair of UDP sockets on 127.0.0.1.
class Loopback {
 public:
  Loopback();

  // Sends the state and empties the other socket. Returns whether anything was there.
  bool carry(const ControlState& state);
  const ControlState& last_read() const { return last_read_; }

 private:
  struct Socket {
    Socket();
    ~Socket();
    Socket(const Socket&) = delete;
    Socket& operator=(const Socket&) = delete;

    int fd;
  };

  Socket sender_;
  Socket receiver_;
  ControlState last_read_;
};

}  // namespace rosbench
