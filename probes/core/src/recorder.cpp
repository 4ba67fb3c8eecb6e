#include "rosbench/recorder.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstring>
#include <stdexcept>
#include <system_error>

namespace rosbench {

Recorder::Recorder(int fd) {
  struct stat file {};
  if (fstat(fd, &file) != 0) {
    throw std::system_error(errno, std::generic_category(), "the record buffer");
  }
  bytes_ = static_cast<std::size_t>(file.st_size);
  if (bytes_ < kHeaderBytes + sizeof(Record)) {
    throw std::length_error("the record buffer has no room for a record");
  }
  void* memory = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  if (memory == MAP_FAILED) {
    throw std::system_error(errno, std::generic_category(), "mapping the record buffer");
  }
  std::memset(memory, 0, bytes_);
  capacity_ = (bytes_ - kHeaderBytes) / sizeof(Record);
  header_ = static_cast<Header*>(memory);
  records_ = reinterpret_cast<Record*>(static_cast<char*>(memory) + kHeaderBytes);
}

Recorder::~Recorder() {
  if (records_ != nullptr) {
    munmap(header_, bytes_);
  }
}

}  // namespace rosbench
