// The probe's end of the control socket: one JSON object a line, in both directions.
#pragma once

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

namespace rosbench {

// A closed socket means that the harness is gone, and the process ends on the spot.
class Channel {
 public:
  explicit Channel(int fd) : fd_(fd) {}

  void send(const nlohmann::json& event) const {
    const std::string line = event.dump() + "\n";
    for (std::size_t sent = 0; sent < line.size();) {
      sent += transferred(::send(fd_, line.data() + sent, line.size() - sent, MSG_NOSIGNAL));
    }
  }

  // Waits that long for the harness to speak or to go.
  bool is_silent_for(std::chrono::milliseconds time) const {
    pollfd watched{fd_, POLLIN, 0};
    return poll(&watched, 1, static_cast<int>(time.count())) <= 0;
  }

  nlohmann::json expect(const std::string& command) const {
    std::string line;
    for (char next = 0; next != '\n';) {
      line.append(&next, transferred(read(fd_, &next, 1)));
    }
    auto message = nlohmann::json::parse(line);
    if (message.at("command") != command) {
      throw std::runtime_error("expected the command '" + command + "', got " + line);
    }
    return message;
  }

 private:
  static std::size_t transferred(ssize_t result) {
    if (result > 0) {
      return static_cast<std::size_t>(result);
    }
    if (result == 0 || errno != EINTR) {
      std::_Exit(EXIT_FAILURE);
    }
    return 0;
  }

  int fd_;
};

}  // namespace rosbench
