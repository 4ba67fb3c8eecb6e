// Shared memory that has no name, and so goes with the last process that maps it.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cstddef>
#include <optional>
#include <string>

#include "../floor/posix.hpp"
#include "../floor/roster.hpp"

namespace rosbench {

// Its pages are touched in advance, so that no message pays for a fault.
struct Memory {
  Descriptor file;  // only its maker keeps this
  std::size_t bytes;
  Mapping mapping;
};

inline Memory make_memory(std::size_t bytes) {
  Descriptor file(checked(memfd_create("floor-futex", 0), "memfd_create"));
  checked(ftruncate(file.get(), static_cast<off_t>(bytes)), "ftruncate");
  Mapping mapping = map_shared(file, bytes, MAP_POPULATE);
  return {std::move(file), bytes, std::move(mapping)};
}

// Through /proc, which needs nothing of a member that is asleep. Nothing if it is exiting.
inline std::optional<Memory> memory_of(const Roster& roster, const Member& member) {
  const auto path = "/proc/" + std::to_string(member.pid) + "/fd/" + std::to_string(member.fd);
  const Descriptor file(open(path.c_str(), O_RDWR));
  if (!file.is_open()) {
    checked(errno == ENOENT || errno == ESRCH || errno == EACCES ? 0 : -1, path.c_str());
    return std::nullopt;
  }
  if (!roster.alive(member.index)) {  // the path may have been another process's
    return std::nullopt;
  }
  struct stat status {};
  checked(fstat(file.get(), &status), "fstat");
  const auto bytes = static_cast<std::size_t>(status.st_size);
  return Memory{Descriptor(), bytes, map_shared(file, bytes, MAP_POPULATE)};
}

}  // namespace rosbench
