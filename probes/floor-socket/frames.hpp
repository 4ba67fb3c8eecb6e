// Messages on a stream socket that never blocks. A frame is an id and then the payload. Both ends
// know the topic's size, so it has no length.
#pragma once

#include <sys/socket.h>

#include <cerrno>
#include <cstddef>
#include <cstring>
#include <deque>
#include <memory>
#include <utility>

#include "../floor/payload.hpp"
#include "../floor/posix.hpp"
#include "rosbench/message.hpp"

namespace rosbench {

using Frame = std::shared_ptr<Buffer>;

enum class Progress { kDone, kBlocked, kClosed };

constexpr std::size_t frame_bytes(std::size_t payload_bytes) {
  return sizeof(MessageId) + payload_bytes;
}

// Returns the address of the payload.
inline const void* fill_frame(Buffer& frame, MessageId id) {
  std::memcpy(frame.data(), &id, sizeof id);
  return std::memset(frame.data() + sizeof id, kFillByte, frame.size() - sizeof id);
}

inline Progress progress_after_error(const char* what) {
  if (errno == EAGAIN || errno == EINTR) {
    return Progress::kBlocked;
  }
  checked(errno == EPIPE || errno == ECONNRESET ? 0 : -1, what);
  return Progress::kClosed;
}

class FrameWriter {
 public:
  explicit FrameWriter(std::size_t depth) : depth_(depth) {}

  // Behind the frame that is being sent, the newest `depth` wait.
  Progress write(int socket, Frame frame) {
    if (!current_) {
      current_ = std::move(frame);
    } else {
      if (waiting_.size() == depth_) {
        waiting_.pop_front();
      }
      waiting_.push_back(std::move(frame));
    }
    return flush(socket);
  }

  Progress flush(int socket) {
    while (current_) {
      const ssize_t count = send(socket, current_->data() + sent_, current_->size() - sent_,
                                 MSG_DONTWAIT | MSG_NOSIGNAL);
      if (count < 0) {
        return progress_after_error("send");
      }
      if (sent_ += static_cast<std::size_t>(count); sent_ < current_->size()) {
        return Progress::kBlocked;
      }
      sent_ = 0;
      current_.reset();
      if (!waiting_.empty()) {
        current_ = std::move(waiting_.front());
        waiting_.pop_front();
      }
    }
    return Progress::kDone;
  }

 private:
  std::size_t depth_;
  Frame current_;
  std::size_t sent_ = 0;
  std::deque<Frame> waiting_;
};

class FrameReader {
 public:
  explicit FrameReader(std::size_t payload_bytes) : bytes_(frame_bytes(payload_bytes)) {}

  // One system call. After kDone, message() is whole.
  Progress read(int socket) {
    Buffer& frame = writable(frame_, bytes_);
    const ssize_t count = recv(socket, frame.data() + filled_, bytes_ - filled_, MSG_DONTWAIT);
    if (count <= 0) {
      return count == 0 ? Progress::kClosed : progress_after_error("recv");
    }
    filled_ = (filled_ + static_cast<std::size_t>(count)) % bytes_;
    return filled_ == 0 ? Progress::kDone : Progress::kBlocked;
  }

  Message message() const {
    MessageId id = 0;
    std::memcpy(&id, frame_->data(), sizeof id);
    return {id, frame_->data() + sizeof id, false, frame_};
  }

 private:
  std::size_t bytes_;
  Frame frame_;
  std::size_t filled_ = 0;
};

}  // namespace rosbench
