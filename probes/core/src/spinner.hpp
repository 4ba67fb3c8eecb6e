// How a process waits for its work: in the stack's own loop, by polling, or at a fixed rate.
#pragma once

#include <atomic>
#include <cstdint>

#include "session.hpp"

namespace rosbench {

class Spinner {
 public:
  Spinner(const Table& table, Session& session, Recorder& recorder)
      : table_(table), session_(session), recorder_(recorder) {}

  void spin(const Schedule& schedule);
  // From another thread, again and again until spin() has returned.
  void stop();

 private:
  void pace(const Schedule& schedule);
  void flush();
  std::uint64_t spin_now();
  bool sleep_until(Nanos time) const;

  const Table& table_;
  Session& session_;
  Recorder& recorder_;
  std::atomic<bool> stopped_{false};
};

}  // namespace rosbench
