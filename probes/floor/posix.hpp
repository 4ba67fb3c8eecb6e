// Descriptors, mappings and errors, for the floors between processes.
#pragma once

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <ctime>
#include <memory>
#include <system_error>
#include <utility>

#include "rosbench/clock.hpp"

namespace rosbench {

inline int checked(int result, const char* what) {
  if (result < 0) {
    throw std::system_error(errno, std::generic_category(), what);
  }
  return result;
}

inline timespec to_timespec(Nanos time) { return {time / kNanosPerSecond, time % kNanosPerSecond}; }

// Each endpoint takes a descriptor or more, and the usual soft limit is 1,024.
inline void allow_many_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (is_open()) {
      close(fd_);
    }
  }

  int get() const { return fd_; }
  bool is_open() const { return fd_ >= 0; }

 private:
  int fd_;
};

using Mapping = std::shared_ptr<void>;

inline Mapping map_shared(const Descriptor& file, std::size_t bytes, int flags = 0) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | flags, file.get(), 0);
  checked(memory == MAP_FAILED ? -1 : 0, "mmap");  // NOLINT(performance-no-int-to-ptr)
  return {memory, [bytes](void* each) { munmap(each, bytes); }};
}

}  // namespace rosbench
