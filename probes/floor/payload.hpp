// The buffers of the floors between processes.
#pragma once

#include <cstddef>
#include <memory>

#include "rosbench/pool.hpp"

namespace rosbench {

// The same buffer again, unless somebody still holds it.
inline Buffer& writable(std::shared_ptr<Buffer>& buffer, std::size_t bytes) {
  if (buffer.use_count() != 1) {
    buffer = std::make_shared<Buffer>(bytes);
  }
  return *buffer;
}

}  // namespace rosbench
