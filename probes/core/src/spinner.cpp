#include "spinner.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <chrono>
#include <thread>

namespace rosbench {

namespace {

// For the last messages to arrive, once the timers have ended.
constexpr Nanos kSettle = 50'000'000;
// A sleep is cut into parts of this length, so that a slow pace does not hold up the stop.
constexpr Nanos kLongestSleep = kNanosPerSecond;
// One empty spin proves nothing: it may have gone to one of the library's own entities.
constexpr int kEmptySpins = 100;
constexpr std::uint16_t kFlushed = 1;

}  // namespace

void Spinner::spin(const Schedule& schedule) {
  if (table_.spin == Spin::kBlocking) {
    session_.stack().spin();
  } else if (table_.spin == Spin::kPolling) {
    // Fast DDS makes a timed wait even of a zero timeout, and the slack would make that a sleep.
    prctl(PR_SET_TIMERSLACK, 1);
    while (!stopped_) {
      session_.stack().spin_now(Spin::kPolling);
    }
  } else {
    pace(schedule);
  }
}

void Spinner::stop() {
  stopped_ = true;
  session_.stack().stop();
}

void Spinner::pace(const Schedule& schedule) {
  const Nanos period = table_.spin_period_ns;
  const std::uint32_t source = table_.nodes.at(0).callbacks.at(0).id;
  for (Nanos due = schedule.start + period; due < schedule.stop && sleep_until(due);
       due = latest_due(due, period, now()) + period) {
    const Nanos time = now();
    recorder_.record(Kind::kSpin, {time, static_cast<std::uint64_t>(due), spin_now(), source, 0});
  }
  if (sleep_until(schedule.stop + kSettle)) {
    const Nanos time = now();
    flush();
    recorder_.record(Kind::kSpin, {time, 0, 0, source, kFlushed});
  }
}

// Takes what is still queued, which tells a backlog from a loss.
void Spinner::flush() {
  for (int empty = 0; empty < kEmptySpins && !stopped_;) {
    empty = spin_now() == 0 ? empty + 1 : 0;
  }
}

// Returns how many messages and requests were handled.
std::uint64_t Spinner::spin_now() {
  const Node& node = session_.nodes().front();
  const std::uint64_t before = node.handled();
  session_.stack().spin_now(table_.spin);
  return node.handled() - before;
}

// False if the stop came first.
bool Spinner::sleep_until(Nanos time) const {
  for (Nanos left = 0; !stopped_ && (left = time - now()) > 0;) {
    std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(left, kLongestSleep)));
  }
  return !stopped_;
}

}  // namespace rosbench
