// What the tests and the microbenchmark share.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <system_error>
#include <utility>

#include "rosbench/message.hpp"
#include "rosbench/recorder.hpp"

namespace rosbench {

constexpr std::size_t bytes_for(std::size_t records) {
  return Recorder::kHeaderBytes + records * sizeof(Record);
}

// A zero-filled file in memory, like the one that the harness hands to a probe.
class RecordFile {
 public:
  explicit RecordFile(std::size_t bytes) : fd_(memfd_create("records", MFD_CLOEXEC)) {
    if (fd_ < 0 || ftruncate(fd_, static_cast<off_t>(bytes)) != 0) {
      throw std::system_error(errno, std::generic_category(), "creating a record file");
    }
  }
  ~RecordFile() { close(fd_); }
  RecordFile(const RecordFile&) = delete;
  RecordFile& operator=(const RecordFile&) = delete;

  int fd() const { return fd_; }

 private:
  int fd_;
};

inline Message make_message(std::uint32_t publisher, std::uint32_t sequence) {
  auto payload = std::make_shared<const std::uint8_t>(kFillByte);
  const void* buffer = payload.get();
  return {make_id(publisher, sequence), buffer, false, std::move(payload)};
}

}  // namespace rosbench
