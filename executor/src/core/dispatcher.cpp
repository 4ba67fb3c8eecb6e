#include "event_queue_executor/core/dispatcher.hpp"

#include <algorithm>
#include <condition_variable>
#include <utility>

namespace event_queue_executor {

class Dispatcher::Alarm : public Source {
 public:
  Alarm(Dispatcher& dispatcher, std::weak_ptr<TimerTask> timer)
      : Source(1), dispatcher_(dispatcher), timer_(std::move(timer)) {}

  bool run() override {
    if (const auto timer = timer_.lock()) {
      dispatcher_.on_alarm(*timer);
    }
    return true;
  }

 private:
  Dispatcher& dispatcher_;
  std::weak_ptr<TimerTask> timer_;
};

// Goes through the timer thread's queue behind the alarms that are due.
class Dispatcher::Flush : public Source {
 public:
  Flush() : Source(1) {}

  void through(EventQueue& alarms) {
    std::unique_lock lock(mutex_);
    arrived_ = false;
    alarms.post_at(*this, Clock::now());
    changed_.wait(lock, [this] { return arrived_; });
  }

  bool run() override {
    const std::lock_guard lock(mutex_);
    arrived_ = true;
    changed_.notify_one();
    return true;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  bool arrived_ = false;
};

Dispatcher::DirectScope::DirectScope(Dispatcher& dispatcher) : dispatcher_(dispatcher) {
  dispatcher_.direct_ = dispatcher_.mode_ == TimerMode::kThreadDirect;
}

Dispatcher::DirectScope::~DirectScope() {
  dispatcher_.direct_ = false;  // first, or a timer that overruns could keep the lock for ever
  dispatcher_.await_timer_thread();
}

Dispatcher::Dispatcher(TimerMode mode) : mode_(mode) {
  if (mode == TimerMode::kFolded) {
    return;
  }
  flush_ = std::make_shared<Flush>();
  alarms_.attach(*flush_);
  timer_thread_ = std::thread([this] {
    while (!closing_) {
      if (const auto alarm = alarms_.pop(kNever)) {
        alarm->run();
      }
    }
  });
}

Dispatcher::~Dispatcher() {
  if (timer_thread_.joinable()) {
    closing_ = true;
    alarms_.interrupt();
    timer_thread_.join();
  }
}

void Dispatcher::add_timer(const std::shared_ptr<TimerTask>& timer) {
  if (mode_ != TimerMode::kFolded) {
    timer->alarm_ = std::make_shared<Alarm>(*this, timer);
    alarms_.attach(*timer->alarm_);
  }
  events_->attach(*timer);
  events_->post(*timer);
}

void Dispatcher::remove_timer(TimerTask& timer) {
  if (timer.alarm_) {
    alarms_.detach(*timer.alarm_);
  }
  events_->detach(timer);
}

void Dispatcher::schedule(TimerTask& timer, Clock::time_point due) {
  if (mode_ == TimerMode::kFolded) {
    events_->post_at(timer, due);
  } else {
    alarms_.post_at(*timer.alarm_, due);
  }
}

Dispatcher::Outcome Dispatcher::run_next(Clock::time_point deadline) {
  return run(events_->pop(deadline).get());
}

Dispatcher::Outcome Dispatcher::run(Source* source) {
  if (source == nullptr) {
    rethrow_failure();
    return Outcome::kEmpty;
  }
  auto& task = static_cast<Task&>(*source);
  std::unique_lock<std::mutex> exclusion;
  if (mode_ == TimerMode::kThreadDirect && task.exclusion_) {
    awaited_ = task.exclusion_.get();
    exclusion = std::unique_lock(*task.exclusion_);
    awaited_ = nullptr;
  }
  return task.run() ? Outcome::kWorked : Outcome::kNothingToDo;
}

bool Dispatcher::run_ready(const std::function<bool()>& go_on, std::size_t most) {
  if (flush_) {
    flush_->through(alarms_);
  }
  rethrow_failure();
  std::size_t worked = 0;
  for (auto left = events_->pending();
       left.urgent + left.ordinary > 0 && worked < most && go_on();) {
    const auto source = events_->pop(kNoWait);
    worked += run(source.get()) == Outcome::kWorked ? 1 : 0;
    std::size_t& its_kind = source && source->urgent() ? left.urgent : left.ordinary;
    if (source && its_kind > 0) {
      --its_kind;
    } else {  // an old interrupt or a newer event, and a callback may have removed the rest
      const auto now = events_->pending();
      left = {std::min(left.urgent, now.urgent), std::min(left.ordinary, now.ordinary)};
    }
  }
  return worked > 0;
}

std::function<void(std::size_t)> Dispatcher::poster(std::shared_ptr<Task> task) {
  return
      [events = events_, task = std::move(task)](std::size_t count) { events->post(*task, count); };
}

void Dispatcher::fail(const std::exception_ptr& error) {
  const std::lock_guard lock(error_mutex_);
  error_ = error;
  events_->interrupt();
}

void Dispatcher::await_timer_thread() {
  if (std::this_thread::get_id() != timer_thread_.get_id()) {
    const std::lock_guard lock(direct_mutex_);
  }
}

void Dispatcher::on_alarm(TimerTask& timer) {
  const std::lock_guard lock(direct_mutex_);
  // Waiting for a busy group here would hold up the timers of every other group.
  std::unique_lock exclusion(*timer.exclusion_, std::defer_lock);
  // A mutex is not fair, so a timer that overruns has to stand back for the thread that spins.
  if (!direct_ || awaited_ == timer.exclusion_.get() || !exclusion.try_lock()) {
    events_->post(timer);
    return;
  }
  try {
    timer.run();
  } catch (...) {
    direct_ = false;
    fail(std::current_exception());
  }
}

void Dispatcher::rethrow_failure() {
  const std::lock_guard lock(error_mutex_);
  if (error_) {
    std::rethrow_exception(std::exchange(error_, nullptr));
  }
}

}  // namespace event_queue_executor
