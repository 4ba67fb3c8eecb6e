// One wait for every socket and the next timer.
#pragma once

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cstdint>

#include "../floor/posix.hpp"
#include "../floor/timers.hpp"

namespace rosbench {

class Handler {
 public:
  virtual ~Handler() = default;
  virtual void on_ready() = 0;
};

class Poller {
 public:
  Poller() { control(EPOLL_CTL_ADD, interrupt_, EPOLLIN, nullptr); }

  void watch(const Descriptor& socket, std::uint32_t events, Handler& handler) {
    control(EPOLL_CTL_ADD, socket, events, &handler);
  }

  // The handler is not called again, even for an event that has been fetched.
  void forget(const Descriptor& socket, const Handler& handler) {
    epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, socket.get(), nullptr);
    for (epoll_event& event : events_) {
      if (event.data.ptr == &handler) {
        event.data.ptr = nullptr;
      }
    }
  }

  // Waits until the deadline at most, and calls the handlers that are ready.
  void run(Nanos deadline) {
    const timespec left = to_timespec(std::max<Nanos>(0, deadline - now()));
    const int count = wait(deadline == kNoDeadline ? nullptr : &left);
    checked(count < 0 && errno != EINTR ? -1 : 0, "epoll");
    for (int index = 0; index < count; ++index) {
      if (auto* handler = static_cast<Handler*>(events_[index].data.ptr)) {
        handler->on_ready();
      }
    }
  }

  // Ends this wait and every later one. Any thread may call it.
  void interrupt() { eventfd_write(interrupt_.get(), 1); }

 private:
  static constexpr int kBatch = 32;

  void control(int operation, const Descriptor& file, std::uint32_t events, Handler* handler) {
    epoll_event event{events, {handler}};
    checked(epoll_ctl(epoll_.get(), operation, file.get(), &event), "epoll_ctl");
  }

  // epoll_wait counts in milliseconds. Before Linux 5.11, a finer timeout takes a second call.
  int wait(const timespec* timeout) {
#ifdef SYS_epoll_pwait2
    if (has_pwait2_) {
      const auto count =
          syscall(SYS_epoll_pwait2, epoll_.get(), events_.data(), kBatch, timeout, nullptr, 0);
      has_pwait2_ = count >= 0 || (errno != ENOSYS && errno != EPERM);
      return has_pwait2_ ? static_cast<int>(count) : 0;
    }
#endif
    pollfd any{epoll_.get(), POLLIN, 0};
    const int ready = ppoll(&any, 1, timeout, nullptr);
    return ready > 0 ? epoll_wait(epoll_.get(), events_.data(), kBatch, 0) : ready;
  }

  Descriptor epoll_{checked(epoll_create1(0), "epoll_create1")};
  Descriptor interrupt_{checked(eventfd(0, EFD_NONBLOCK), "eventfd")};
  std::array<epoll_event, kBatch> events_{};
  bool has_pwait2_ = true;
};

}  // namespace rosbench
