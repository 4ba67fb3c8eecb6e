#include "event_queue_executor/core/event_queue.hpp"

#include <algorithm>
#include <utility>

namespace event_queue_executor {

void EventQueue::attach(Source& source) {
  const std::lock_guard lock(mutex_);
  if (source.attached_) {
    return;
  }
  const std::size_t places = places_ + std::min(source.limit_, kPlacesPerSource);
  if (places > ring_.size()) {
    std::size_t size = std::max(ring_.size(), kPlacesPerSource);
    while (size < places) {
      size *= 2;
    }
    std::vector<Source*> larger(size);
    for (std::size_t offset = 0; offset < queued_; ++offset) {
      larger[offset] = place(offset);
    }
    ring_ = std::move(larger);
    front_ = 0;
  }
  if (sources_ >= alarms_.capacity()) {
    alarms_.reserve(2 * sources_ + 1);
  }
  places_ = places;
  ++sources_;
  source.attached_ = true;
}

void EventQueue::detach(Source& source) {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(source.attached_, false)) {
    return;
  }
  remove_alarm(source);
  if (source.urgent_ && source.queued_ > 0) {
    Source** link = &first_urgent_;
    while (*link != &source) {
      link = &(*link)->next_urgent_;
    }
    take_urgent(link);
    round_left_ = std::min(round_left_, urgent_);
  } else if (std::exchange(source.queued_, 0) > 0) {
    std::size_t kept = 0;
    for (std::size_t offset = 0; offset < queued_; ++offset) {
      if (place(offset) != &source) {
        place(kept++) = place(offset);
      }
    }
    queued_ = kept;
  }
  deferred_ -= std::exchange(source.deferred_, 0);
  places_ -= std::min(source.limit_, kPlacesPerSource);
  --sources_;
}

void EventQueue::post(Source& source, std::size_t count) {
  std::unique_lock lock(mutex_);
  if (source.attached_) {
    add_events(source, count);
    wake(lock);
  }
}

void EventQueue::post_at(Source& source, Clock::time_point due) {
  std::unique_lock lock(mutex_);
  remove_alarm(source);
  if (!source.attached_ || due == kNever) {
    return;
  }
  alarms_.emplace_back();
  settle_alarm(alarms_.size() - 1, {due, &source});
  if (source.alarm_index_ == 0) {
    wake(lock);
  }
}

std::shared_ptr<Source> EventQueue::pop(Clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  while (!std::exchange(interrupted_, false)) {
    // With no timer about, the clock is not read.
    if (!alarms_.empty() || urgent_ + turn_left_ > 0 || round_began_ != kNever) {
      const auto now = Clock::now();
      ring_due_alarms(now);
      if (urgent_is_next(now)) {
        return take_urgent(&first_urgent_).shared_from_this();
      }
    }
    if (queued_ > 0) {
      return take_front().shared_from_this();
    }
    if (deadline != kNever && deadline <= Clock::now()) {
      break;
    }
    const auto until = alarms_.empty() ? deadline : std::min(deadline, alarms_.front().due);
    sleeping_ = true;
    if (until == kNever) {
      changed_.wait(lock);
    } else {
      changed_.wait_until(lock, until);
    }
    sleeping_ = false;
  }
  return nullptr;
}

void EventQueue::interrupt() {
  std::unique_lock lock(mutex_);
  interrupted_ = true;
  wake(lock);
}

EventQueue::Pending EventQueue::pending() {
  const std::lock_guard lock(mutex_);
  ring_due_alarms(Clock::now());
  return {urgent_, queued_ + deferred_};
}

std::size_t EventQueue::size() {
  const auto [urgent, ordinary] = pending();
  return urgent + ordinary;
}

bool EventQueue::holds(const Source& source) {
  const std::lock_guard lock(mutex_);
  return source.attached_;
}

bool EventQueue::has_events(const Source& source) {
  const std::lock_guard lock(mutex_);
  return source.queued_ > 0;
}

void EventQueue::add_events(Source& source, std::size_t count) {
  count = std::min(count, source.limit_ - source.queued_ - source.deferred_);
  if (source.urgent_ && count > 0) {
    *std::exchange(urgent_end_, &source.next_urgent_) = &source;
    source.queued_ = 1;
    ++urgent_;
    return;
  }
  for (; count > 0 && source.queued_ < kPlacesPerSource; --count, ++source.queued_) {
    place(queued_++) = &source;
  }
  source.deferred_ += count;
  deferred_ += count;
}

// Counts the next event towards the round or the turn that it belongs to.
bool EventQueue::urgent_is_next(Clock::time_point now) {
  if (round_left_ == 0) {
    if (round_began_ != kNever) {
      turn_ends_ = now + (now - std::exchange(round_began_, kNever)) / kRoundToTurn;
      turn_left_ = queued_;
    } else if (turn_left_ > 0 && (queued_ == 0 || now >= turn_ends_)) {
      turn_left_ = 0;
    }
    if (turn_left_ > 0) {
      --turn_left_;
      return false;
    }
    if (urgent_ == 0) {
      return false;
    }
    round_left_ = urgent_;
    round_began_ = now;
  }
  --round_left_;
  return true;
}

Source& EventQueue::take_urgent(Source** link) {
  Source& source = **link;
  *link = std::exchange(source.next_urgent_, nullptr);
  if (*link == nullptr) {
    urgent_end_ = link;
  }
  source.queued_ = 0;
  --urgent_;
  return source;
}

Source& EventQueue::take_front() {
  Source& source = *place(0);
  ++front_;
  if (source.deferred_ > 0) {
    --source.deferred_;
    --deferred_;
    place(queued_ - 1) = &source;
  } else {
    --source.queued_;
    --queued_;
  }
  return source;
}

void EventQueue::ring_due_alarms(Clock::time_point now) {
  while (!alarms_.empty() && alarms_.front().due <= now) {
    Source& source = *alarms_.front().source;
    remove_alarm(source);
    add_events(source, 1);
  }
}

void EventQueue::remove_alarm(Source& source) {
  const std::size_t index = std::exchange(source.alarm_index_, Source::kUnarmed);
  if (index == Source::kUnarmed) {
    return;
  }
  const Alarm last = alarms_.back();
  alarms_.pop_back();
  if (index < alarms_.size()) {
    settle_alarm(index, last);
  }
}

// Fills the hole at `index`, moving it up or down to where `alarm` belongs.
void EventQueue::settle_alarm(std::size_t index, Alarm alarm) {
  const auto move_hole_to = [&](std::size_t other) {
    alarms_[index] = alarms_[other];
    alarms_[index].source->alarm_index_ = index;
    index = other;
  };
  while (index > 0 && alarm.due < alarms_[(index - 1) / 2].due) {
    move_hole_to((index - 1) / 2);
  }
  for (std::size_t child = 2 * index + 1; child < alarms_.size(); child = 2 * index + 1) {
    if (child + 1 < alarms_.size() && alarms_[child + 1].due < alarms_[child].due) {
      ++child;
    }
    if (alarm.due <= alarms_[child].due) {
      break;
    }
    move_hole_to(child);
  }
  alarms_[index] = alarm;
  alarm.source->alarm_index_ = index;
}

// Unlocking first saves the sleeper from waking only to block on the mutex.
void EventQueue::wake(std::unique_lock<std::mutex>& lock) {
  if (std::exchange(sleeping_, false)) {
    lock.unlock();
    changed_.notify_one();
  }
}

}  // namespace event_queue_executor
