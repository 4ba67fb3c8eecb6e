// Runs the queue's events, and keeps timers in one of three ways. No ROS in here.
#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "event_queue_executor/core/event_queue.hpp"

namespace event_queue_executor {

enum class TimerMode {
  // The executor's one timed wait covers the timers too: one wake-up a tick, and one thread.
  kFolded,
  // A timer thread queues an event: two wake-ups a tick.
  kThreadQueued,
  // During spin(), a timer thread runs the callback itself if its callback group is free, and
  // queues it otherwise. Callbacks of different groups, or of a reentrant one, then overlap.
  kThreadDirect,
};

// Tasks that share one never overlap. Null sets no such rule.
using Exclusion = std::shared_ptr<std::mutex>;

class Task : public Source {
 public:
  Task(std::size_t limit, Exclusion exclusion) : Source(limit), exclusion_(std::move(exclusion)) {}
  Task(Urgent tag, Exclusion exclusion) : Source(tag), exclusion_(std::move(exclusion)) {}

 private:
  friend class Dispatcher;
  const Exclusion exclusion_;
};

// An urgent task, with at most one pending event. That is only a prompt to look: run() must check
// that the timer is really due, and then ask for the next prompt with Dispatcher::schedule().
class TimerTask : public Task {
 public:
  // Two threads may run a timer, so it always excludes itself.
  explicit TimerTask(const Exclusion& exclusion)
      : Task(Urgent(), exclusion ? exclusion : std::make_shared<std::mutex>()) {}

 private:
  friend class Dispatcher;
  std::shared_ptr<Source> alarm_;  // its stand-in on the timer thread's queue
};

class Dispatcher {
 public:
  // While one exists, the timer thread of kThreadDirect may run callbacks.
  class DirectScope {
   public:
    explicit DirectScope(Dispatcher& dispatcher);
    // Waits for a callback that the timer thread is in.
    ~DirectScope();
    DirectScope(const DirectScope&) = delete;
    DirectScope& operator=(const DirectScope&) = delete;

   private:
    Dispatcher& dispatcher_;
  };

  enum class Outcome { kWorked, kNothingToDo, kEmpty };

  explicit Dispatcher(TimerMode mode);
  ~Dispatcher();
  Dispatcher(const Dispatcher&) = delete;
  Dispatcher& operator=(const Dispatcher&) = delete;

  TimerMode mode() const { return mode_; }

  // The caller keeps a task alive until it is removed. A new timer gets one prompt at once.
  void add(Task& task) { events_->attach(task); }
  void add_timer(const std::shared_ptr<TimerTask>& timer);
  void remove(Task& task) { events_->detach(task); }
  void remove_timer(TimerTask& timer);

  void post(Task& task, std::size_t count = 1) { events_->post(task, count); }
  // A listener that posts for the task. It stays safe to call after the task is removed and the
  // dispatcher is gone, because an entity that is being destroyed cannot be told to stop.
  std::function<void(std::size_t)> poster(std::shared_ptr<Task> task);
  void schedule(TimerTask& timer, Clock::time_point due);
  bool holds(const Task& task) { return events_->holds(task); }
  bool has_events(const Task& task) { return events_->has_events(task); }

  // Waits for one event and runs it. kEmpty at the deadline or after interrupt(). A callback's
  // exception comes out of here, even if the timer thread ran it.
  Outcome run_next(Clock::time_point deadline);
  // Runs the events that are pending now, due timers included, while `go_on` agrees and until
  // `most` of them have done work. Timers that come due meanwhile run too. Returns whether any did.
  bool run_ready(const std::function<bool()>& go_on, std::size_t most = kUnlimited);
  void interrupt() { events_->interrupt(); }
  // Hands a helper thread's exception to the thread that spins.
  void fail(const std::exception_ptr& error);
  // Returns once the timer thread is not in a callback that it began before the call.
  void await_timer_thread();

 private:
  class Alarm;
  class Flush;

  Outcome run(Source* source);
  void on_alarm(TimerTask& timer);
  void rethrow_failure();

  const TimerMode mode_;
  const std::shared_ptr<EventQueue> events_ = std::make_shared<EventQueue>();
  EventQueue alarms_;
  std::shared_ptr<Flush> flush_;

  std::mutex direct_mutex_;
  std::atomic<bool> direct_{false};
  std::atomic<const std::mutex*> awaited_{nullptr};  // by the thread that spins

  std::mutex error_mutex_;
  std::exception_ptr error_;

  std::atomic<bool> closing_{false};
  std::thread timer_thread_;
};

}  // namespace event_queue_executor
