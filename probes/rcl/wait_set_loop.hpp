// One wait set and the thread that serves it.
#pragma once

#include <rcl/rcl.h>

#include <atomic>
#include <optional>
#include <utility>
#include <vector>

#include "loop.hpp"

namespace rosbench {

class WaitSetLoop : public Loop {
 public:
  explicit WaitSetLoop(rcl_context_t* context);

  Registration add(Node& node, const rcl_subscription_t& subscription, Take take) override;
  Registration add(Node& node, const rcl_service_t& service, Take take) override;
  Registration add(Node& node, const rcl_client_t& client, Take take) override;
  Registration add(Node& node, Composite& composite) override;
  void add(Inbox& inbox) override;
  void add(Timer& timer) override { timers_.push_back(&timer); }

  void spin() override;
  void spin_now() override;
  void stop() override;

 private:
  template <typename Entity>
  using Sources = std::vector<std::pair<const Entity*, Take>>;

  void wake();
  rcl_wait_set_t& wait_set();
  bool pass(bool block);
  bool wait(rcl_wait_set_t& set, bool block);
  void serve(const rcl_wait_set_t& set);
  bool serve_inboxes();

  rcl_context_t* context_;
  Handle<rcl_guard_condition_t> wake_;
  std::optional<Handle<rcl_wait_set_t>> set_;  // made when spinning begins
  Sources<rcl_subscription_t> subscriptions_;
  Sources<rcl_service_t> services_;
  Sources<rcl_client_t> clients_;
  std::vector<Composite*> composites_;
  std::vector<Inbox*> inboxes_;
  std::vector<Timer*> timers_;
  std::atomic<bool> stopped_{false};
};

}  // namespace rosbench
