#include "sockets.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <system_error>

namespace {

thread_local std::atomic<int>* watched = nullptr;

}  // namespace

// roscpp's XML-RPC server listens on every interface, whatever ROS_IP says.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int bind(int socket, const sockaddr* address, socklen_t length) noexcept {
  sockaddr_in narrowed{};
  if (length == sizeof narrowed && address->sa_family == AF_INET) {
    std::memcpy(&narrowed, address, length);
    narrowed.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address = reinterpret_cast<const sockaddr*>(&narrowed);
  }
  return static_cast<int>(syscall(SYS_bind, socket, address, length));
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int connect(int socket, const sockaddr* address, socklen_t length) {
  if (watched != nullptr) {
    *watched = socket;
  }
  return static_cast<int>(syscall(SYS_connect, socket, address, length));
}

namespace rosbench {

ConnectWatch::ConnectWatch(std::atomic<int>& socket) { watched = &socket; }

ConnectWatch::~ConnectWatch() { watched = nullptr; }

bool has_tcp_nodelay(int socket) {
  int value = 0;
  socklen_t length = sizeof value;
  if (getsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &value, &length) != 0) {
    throw std::system_error(errno, std::generic_category(), "reading TCP_NODELAY");
  }
  return value != 0;
}

}  // namespace rosbench
