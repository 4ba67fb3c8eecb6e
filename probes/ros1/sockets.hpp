// What roscpp's API does not offer, done at its sockets. This program's own bind() and connect()
// stand in front of the C library's.
#pragma once

#include <atomic>

namespace rosbench {

constexpr int kNoSocket = -1;

// While it lives, each socket that this thread connects is stored in `socket`.
class ConnectWatch {
 public:
  explicit ConnectWatch(std::atomic<int>& socket);
  ~ConnectWatch();
  ConnectWatch(const ConnectWatch&) = delete;
  ConnectWatch& operator=(const ConnectWatch&) = delete;
};

// As the kernel has it. Throws std::system_error.
bool has_tcp_nodelay(int socket);

}  // namespace rosbench
