#include "event_queue_executor/rcl/watcher.hpp"

#include <rcl/error_handling.h>

#include <algorithm>
#include <utility>

namespace event_queue_executor {

Watcher::Watcher(rcl_context_t& context, std::function<void(std::exception_ptr)> on_error)
    : on_error_(std::move(on_error)), set_(context) {
  check(rcl_guard_condition_init(&wake_, &context, rcl_guard_condition_get_default_options()),
        "creating a guard condition");
  thread_ = std::thread(&Watcher::watch, this);
}

Watcher::~Watcher() {
  {
    const std::lock_guard lock(mutex_);
    ended_ = true;
  }
  const bool woken = rcl_trigger_guard_condition(&wake_) == RCL_RET_OK;
  thread_.join();
  if (rcl_guard_condition_fini(&wake_) != RCL_RET_OK || !woken) {
    rcl_reset_error();
  }
}

void Watcher::add(std::shared_ptr<Watched> watched) {
  const std::lock_guard lock(mutex_);
  watched_.insert(std::move(watched));
}

void Watcher::remove(const std::shared_ptr<Watched>& watched) {
  const std::lock_guard lock(mutex_);
  watched_.erase(watched);
}

void Watcher::wake() { check(rcl_trigger_guard_condition(&wake_), "waking the watcher"); }

void Watcher::sync() {
  if (std::this_thread::get_id() == thread_.get_id()) {
    return;  // a waitable has called back into the executor
  }
  std::unique_lock lock(mutex_);
  const std::uint64_t ticket = ++syncs_asked_;
  wake();
  synced_.wait(lock, [&] { return ended_ || syncs_done_ >= ticket; });
}

void Watcher::watch() {
  std::unique_lock lock(mutex_);
  try {
    while (!ended_) {
      wait_once(lock);
    }
  } catch (...) {
    on_error_(std::current_exception());
    if (!lock) {
      lock.lock();
    }
    ended_ = true;
    synced_.notify_all();
  }
}

// A member that throws is reported and watched no more. The rest go on.
void Watcher::keep_those(Members& members, const std::function<bool(Watched&)>& step) {
  const auto leaves = [&](const std::shared_ptr<Watched>& each) {
    try {
      return !step(*each);
    } catch (...) {
      each->give_up();
      remove(each);
      on_error_(std::current_exception());
      return true;
    }
  };
  members.erase(std::remove_if(members.begin(), members.end(), leaves), members.end());
}

void Watcher::wait_once(std::unique_lock<std::mutex>& lock) {
  const std::uint64_t ticket = syncs_asked_;
  const bool poll = ticket > syncs_done_;
  Members members(watched_.begin(), watched_.end());
  lock.unlock();

  WaitSetSize size;
  size.guard_conditions = 1;
  keep_those(members, [&](Watched& each) { return each.reserve(size); });
  set_.resize(size);
  check(rcl_wait_set_add_guard_condition(&set_.get(), &wake_, nullptr), "adding a guard condition");
  keep_those(members, [&](Watched& each) {
    each.add_to(set_.get());
    return true;
  });
  set_.wait(poll ? 0 : -1);
  keep_those(members, [&](Watched& each) {
    each.inspect(set_.get());
    return false;
  });

  lock.lock();
  if (poll) {
    syncs_done_ = ticket;
    synced_.notify_all();
  }
}

}  // namespace event_queue_executor
