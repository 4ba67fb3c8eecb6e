// One wait set and the thread that serves it.
#pragma once

#include <rcl/rcl.h>

#include <atomic>
#include <vector>

#include "loop.hpp"

namespace rosbench {

class WaitSetLoop : public Loop {
 public:
  explicit WaitSetLoop(rcl_context_t* context);

  void add(Node& /*node*/, Reader& reader) override { readers_.push_back(&reader); }
  void add(Inbox& inbox) override;
  void add(Timer& timer) override { timers_.push_back(&timer); }

  void spin() override;
  void stop() override;

 private:
  void wake();
  bool wait(rcl_wait_set_t& set, bool block);
  void serve(const rcl_wait_set_t& set);
  bool serve_inboxes();

  rcl_context_t* context_;
  Handle<rcl_guard_condition_t> wake_;
  std::vector<Reader*> readers_;
  std::vector<Inbox*> inboxes_;
  std::vector<Timer*> timers_;
  std::atomic<bool> stopped_{false};
};

}  // namespace rosbench
