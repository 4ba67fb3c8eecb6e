// A FIFO of events, a lane beside it for timers, and the alarms that become events when they are
// due. No ROS in here.
#pragma once

#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <vector>

namespace event_queue_executor {

using Clock = std::chrono::steady_clock;

constexpr Clock::time_point kNever = Clock::time_point::max();
constexpr Clock::time_point kNoWait = Clock::time_point::min();
constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

// Marks a source whose one event goes ahead of those that wait, as a due timer's does.
struct Urgent {};

// Something that has events: a subscription, a timer, a service. An event is a handle to it, and
// its type says what to do. A source belongs to one queue, once.
class Source : public std::enable_shared_from_this<Source> {
 public:
  // No more than `limit` events are ever pending. Give a keep-last history's depth: an event
  // beyond that would find its message overwritten.
  explicit Source(std::size_t limit) : limit_(limit > 0 ? limit : kUnlimited) {}
  explicit Source(Urgent /*tag*/) : limit_(1), urgent_(true) {}
  virtual ~Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  // Handles one event. False if it turned out that there was nothing to do.
  virtual bool run() = 0;
  bool urgent() const { return urgent_; }

 private:
  friend class EventQueue;
  static constexpr std::size_t kUnarmed = kUnlimited;

  // Those that change are guarded by the queue's mutex.
  const std::size_t limit_;
  const bool urgent_ = false;
  bool attached_ = false;
  std::size_t queued_ = 0;
  std::size_t deferred_ = 0;
  std::size_t alarm_index_ = kUnarmed;
  Source* next_urgent_ = nullptr;
};

// Any thread may call anything, but only one at a time may pop. Only attach() allocates, and no
// call runs foreign code under the lock, so post() is safe inside a middleware's own lock.
//
// Urgent events go first, in rounds: a round is all that were pending when it began. The ordinary
// events that wait at its end then have a turn, so that timers which leave no gap starve nothing.
class EventQueue {
 public:
  // A source holds at most this many places. Its further events wait as a count, and each joins
  // the back as one leaves the front, so a flood can neither grow the queue nor starve the rest.
  static constexpr std::size_t kPlacesPerSource = 32;
  // A turn is one event, and more until it has lasted the round's time divided by this.
  static constexpr int kRoundToTurn = 4;

  struct Pending {
    std::size_t urgent;
    std::size_t ordinary;
  };

  // The caller keeps the source alive until it is detached or the queue is gone.
  void attach(Source& source);
  // Drops its events and its alarm. Later posts are ignored.
  void detach(Source& source);

  void post(Source& source, std::size_t count = 1);
  // Posts one event at that time, in place of any earlier alarm. kNever only cancels.
  void post_at(Source& source, Clock::time_point due);

  // The next event. Null at the deadline, or if interrupt() was called since pop() last said so.
  std::shared_ptr<Source> pop(Clock::time_point deadline);
  void interrupt();

  // Events that are pending now, due alarms included.
  Pending pending();
  std::size_t size();
  bool holds(const Source& source);
  bool has_events(const Source& source);

 private:
  struct Alarm {
    Clock::time_point due;
    Source* source;
  };

  void add_events(Source& source, std::size_t count);
  bool urgent_is_next(Clock::time_point now);
  Source& take_urgent(Source** link);
  Source& take_front();
  Source*& place(std::size_t offset) { return ring_[(front_ + offset) & (ring_.size() - 1)]; }
  void ring_due_alarms(Clock::time_point now);
  void remove_alarm(Source& source);
  void settle_alarm(std::size_t index, Alarm alarm);
  void wake(std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable changed_;
  bool sleeping_ = false;
  bool interrupted_ = false;

  std::vector<Source*> ring_;  // its size is a power of two
  std::size_t front_ = 0;
  std::size_t queued_ = 0;
  std::size_t deferred_ = 0;
  std::size_t places_ = 0;
  std::size_t sources_ = 0;

  Source* first_urgent_ = nullptr;  // a list, oldest first
  Source** urgent_end_ = &first_urgent_;
  std::size_t urgent_ = 0;
  std::size_t round_left_ = 0;
  Clock::time_point round_began_ = kNever;  // kNever between rounds
  std::size_t turn_left_ = 0;
  Clock::time_point turn_ends_;

  // A binary heap whose sources know their index, so that one can move or leave in O(log n).
  std::vector<Alarm> alarms_;
};

}  // namespace event_queue_executor
