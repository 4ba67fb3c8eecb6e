// The cold helper thread. It waits on what cannot push its own events, and sleeps otherwise.
#pragma once

#include <rcl/rcl.h>

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <unordered_set>
#include <vector>

#include "event_queue_executor/rcl/wait_set.hpp"

namespace event_queue_executor {

// The watcher's thread calls these three, in this order, once for each wait.
class Watched {
 public:
  virtual ~Watched() = default;
  // Takes hold of its handles and counts them. False to sit this wait out.
  virtual bool reserve(WaitSetSize& size) = 0;
  virtual void add_to(rcl_wait_set_t& set) = 0;
  // Posts an event if it is ready, and lets go of its handles.
  virtual void inspect(rcl_wait_set_t& set) = 0;
  // Lets go of its handles after one of the three has thrown.
  virtual void give_up() {}
};

class Watcher {
 public:
  // `on_error` is called on the watcher's thread.
  Watcher(rcl_context_t& context, std::function<void(std::exception_ptr)> on_error);
  ~Watcher();
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;

  // Changes take effect at the next wake() or sync().
  void add(std::shared_ptr<Watched> watched);
  void remove(const std::shared_ptr<Watched>& watched);

  void wake();
  // Returns after a whole wait that began after the call: all that was ready has been posted, and
  // all that was removed has been let go.
  void sync();

 private:
  using Members = std::vector<std::shared_ptr<Watched>>;

  void watch();
  void keep_those(Members& members, const std::function<bool(Watched&)>& step);
  void wait_once(std::unique_lock<std::mutex>& lock);

  const std::function<void(std::exception_ptr)> on_error_;
  WaitSet set_;
  rcl_guard_condition_t wake_ = rcl_get_zero_initialized_guard_condition();

  std::mutex mutex_;
  std::condition_variable synced_;
  std::unordered_set<std::shared_ptr<Watched>> watched_;
  std::uint64_t syncs_asked_ = 0;
  std::uint64_t syncs_done_ = 0;
  bool ended_ = false;
  std::thread thread_;
};

}  // namespace event_queue_executor
