#include "event_queue_executor/rcl/rcl_executor.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <builtin_interfaces/msg/time.hpp>
#include <deque>
#include <rcl_interfaces/srv/list_parameters.hpp>
#include <rosidl_typesupport_cpp/message_type_support.hpp>
#include <rosidl_typesupport_cpp/service_type_support.hpp>

#include "support.hpp"
#include "threads.hpp"

#if __has_include(<rcl/version.h>)
#include <rcl/version.h>
#endif

namespace event_queue_executor {
namespace {

using Ask = rcl_interfaces::srv::ListParameters;
using Number = builtin_interfaces::msg::Time;

class Rcl : public testing::TestWithParam<TimerMode> {
 protected:
  Rcl() {
    const std::string name_space = isolate();
    rcl_init_options_t options = rcl_get_zero_initialized_init_options();
    check(rcl_init_options_init(&options, allocator_), "options");
    check(rcl_init(0, nullptr, &options, &context), "init");
    check(rcl_init_options_fini(&options), "options");
    auto node_options = rcl_node_get_default_options();
    node_options.enable_rosout = false;
    check(rcl_node_init(&node_, "node", name_space.c_str(), &context, &node_options), "node");
    check(rcl_steady_clock_init(&clock_, &allocator_), "clock");
    executor = std::make_unique<RclExecutor>(context, GetParam());
  }

  ~Rcl() override {
    stop();
    executor.reset();
    for (auto& each : timers_) {
      EXPECT_EQ(rcl_timer_fini(&each), RCL_RET_OK);
    }
    EXPECT_EQ(rcl_subscription_fini(&subscription, &node_), RCL_RET_OK);
    EXPECT_EQ(rcl_publisher_fini(&publisher_, &node_), RCL_RET_OK);
    EXPECT_EQ(rcl_steady_clock_fini(&clock_), RCL_RET_OK);
    EXPECT_EQ(rcl_node_fini(&node_), RCL_RET_OK);
    EXPECT_EQ(rcl_shutdown(&context), RCL_RET_OK);
    EXPECT_EQ(rcl_context_fini(&context), RCL_RET_OK);
  }

  // A depth of 0 keeps all.
  void connect(std::size_t depth) {
    const auto* type = rosidl_typesupport_cpp::get_message_type_support_handle<Number>();
    auto publishing = rcl_publisher_get_default_options();
    auto subscribing = rcl_subscription_get_default_options();
    publishing.qos.history = RMW_QOS_POLICY_HISTORY_KEEP_ALL;
    subscribing.qos.depth = depth;
    subscribing.qos.history = depth > 0 ? RMW_QOS_POLICY_HISTORY_KEEP_LAST : publishing.qos.history;
    check(rcl_publisher_init(&publisher_, &node_, type, "numbers", &publishing), "publisher");
    check(rcl_subscription_init(&subscription, &node_, type, "numbers", &subscribing), "reader");
    ASSERT_TRUE(eventually([&] {
      std::size_t count = 0;
      return rcl_publisher_get_subscription_count(&publisher_, &count) == RCL_RET_OK && count == 1;
    }));
  }

  void listen(const std::function<void()>& also = [] {}) {
    executor->add(subscription, [this, also] {
      Number message;
      if (rcl_take(&subscription, &message, nullptr, nullptr) != RCL_RET_OK) {
        return false;
      }
      last = message.sec;
      ++received;
      also();
      return true;
    });
  }

  void publish(int first, int last_one) {
    for (Number message; (message.sec = first++) <= last_one;) {
      check(rcl_publish(&publisher_, &message, nullptr), "publishing");
    }
  }

  rcl_timer_t& add_timer(std::chrono::nanoseconds period, std::function<void()> callback) {
    rcl_timer_t& timer = timers_.emplace_back(rcl_get_zero_initialized_timer());
#if defined(RCL_VERSION_MAJOR) && RCL_VERSION_MAJOR >= 9
    check(rcl_timer_init2(&timer, &clock_, &context, period.count(), nullptr, allocator_, true),
          "timer");
#else
    check(rcl_timer_init(&timer, &clock_, &context, period.count(), nullptr, allocator_), "timer");
#endif
    executor->add(timer, std::move(callback));
    return timer;
  }

  // Runs the action with a service that a client keeps sending requests to.
  void under_requests(const std::function<void(const rcl_service_t&)>& action) {
    const auto* type = rosidl_typesupport_cpp::get_service_type_support_handle<Ask>();
    rcl_service_t service = rcl_get_zero_initialized_service();
    rcl_client_t client = rcl_get_zero_initialized_client();
    const auto serving = rcl_service_get_default_options();
    const auto asking = rcl_client_get_default_options();
    check(rcl_service_init(&service, &node_, type, "ask", &serving), "service");
    check(rcl_client_init(&client, &node_, type, "ask", &asking), "client");
    {
      const Flood requests([&] {
        const Ask::Request request;
        std::int64_t number = 0;
        check(rcl_send_request(&client, &request, &number), "asking");
      });
      action(service);
    }
    check(rcl_client_fini(&client, &node_), "client");
    check(rcl_service_fini(&service, &node_), "service");
  }

  void spin() {
    spinner_ = std::thread([this] { executor->spin(); });
  }

  void stop() {
    if (spinner_.joinable()) {
      executor->cancel();
      spinner_.join();
    }
  }

  rcl_context_t context = rcl_get_zero_initialized_context();
  rcl_subscription_t subscription = rcl_get_zero_initialized_subscription();
  std::unique_ptr<RclExecutor> executor;
  std::atomic<int> received{0};
  std::atomic<int> last{0};

 private:
  rcl_allocator_t allocator_ = rcl_get_default_allocator();
  rcl_node_t node_ = rcl_get_zero_initialized_node();
  rcl_publisher_t publisher_ = rcl_get_zero_initialized_publisher();
  rcl_clock_t clock_{};
  std::deque<rcl_timer_t> timers_;
  std::thread spinner_;
};

TEST_P(Rcl, MessagesFromBeforeAndAfterItWasAddedAllArrive) {
  connect(0);
  publish(1, 100);
  listen();
  spin();
  ASSERT_TRUE(eventually([&] { return received == 100; }));
  publish(101, 200);
  EXPECT_TRUE(eventually([&] { return received == 200; }));
}

TEST_P(Rcl, ASlowCallbackAtDepthOneStrandsNoMessage) {
  Gate gate;
  connect(1);
  listen([&] { gate.pass(); });
  spin();
  publish(1, 1);
  EXPECT_TRUE(gate.reached());
  publish(2, 500);
  gate.open();
  EXPECT_TRUE(eventually([&] { return last == 500; }));
  stop();
}

TEST_P(Rcl, WhatOneExecutorHeardOfButNeverTookGoesToTheNext) {
  connect(10);
  listen();
  publish(1, 5);
  executor = std::make_unique<RclExecutor>(context, GetParam());
  listen();
  spin();
  EXPECT_TRUE(eventually([&] { return received == 5; }));
}

TEST_P(Rcl, ARemovedSubscriptionIsNotCalledAgain) {
  connect(10);
  listen([this] { executor->remove(&subscription); });
  publish(1, 5);
  spin();
  ASSERT_TRUE(eventually([&] { return received > 0; }));
  settle();
  EXPECT_EQ(received, 1);
}

TEST_P(Rcl, ACancelledTimerSleepsUntilItIsResetFromAnotherThread) {
  std::atomic<int> calls{0};
  rcl_timer_t& timer = add_timer(1ms, [&] { ++calls; });
  check(rcl_timer_cancel(&timer), "cancelling");
  spin();
  settle();
  EXPECT_EQ(calls, 0);
  check(rcl_timer_reset(&timer), "resetting");
  EXPECT_TRUE(eventually([&] { return calls > 3; }));
  stop();
}

TEST_P(Rcl, AServiceCanBeRemovedUnderRequests) {
  under_requests([this](const rcl_service_t& service) {
    const auto take = [&] {
      Ask::Request request;
      rmw_request_id_t id;
      const bool taken = rcl_take_request(&service, &id, &request) == RCL_RET_OK;
      received += taken ? 1 : 0;
      return taken;
    };
    // The race is some nanoseconds wide. Waking from a sleep lands anywhere in a request's path.
    for (const auto end = Clock::now() + 700ms; Clock::now() < end;) {
      executor->add(service, take);
      std::this_thread::sleep_for(10us);
      executor->remove(&service);
    }
    executor->add(service, take);
    EXPECT_TRUE(eventually([&] {
      executor->spin_some();
      return received > 0;
    }));
    executor->remove(&service);
  });
}

// It counts messages and not time, so a slow machine changes nothing.
TEST_P(Rcl, ADueTimerWaitsForNoBacklog) {
  connect(1000);
  listen([] { std::this_thread::sleep_for(5ms); });
  publish(1, 1000);
  std::vector<int> messages_before_tick;
  add_timer(1ms, [&] {
    messages_before_tick.push_back(received.exchange(0));
    if (messages_before_tick.size() == 21) {
      executor->cancel();
    }
  });
  executor->spin();
  const auto middle = messages_before_tick.begin() + 10;
  std::nth_element(messages_before_tick.begin(), middle, messages_before_tick.end());
  EXPECT_LE(*middle, 2);
}

TEST_P(Rcl, TimersThatLeaveNoGapStarveNoSubscription) {
  connect(100);
  listen();
  for (int count = 0; count < 2; ++count) {
    add_timer(1ms, [] { std::this_thread::sleep_for(2ms); });
  }
  spin();
  publish(1, 100);
  EXPECT_TRUE(eventually([&] { return received == 100; }));
  stop();
}

TEST_P(Rcl, ATriggerIsBoundedByItsDepth) {
  const auto trigger = executor->add_trigger(3, [&] { return ++received > 0; });
  for (int count = 0; count < 10; ++count) {
    trigger();
  }
  executor->spin_some();
  EXPECT_EQ(received, 3);
}

TEST_P(Rcl, ACancelBeforeTheSpinEndsIt) {
  add_timer(0ms, [&] { ++received; });
  executor->cancel();
  executor->spin();
  EXPECT_EQ(received, 0);
}

TEST_P(Rcl, WithNoTimerAndNoTrafficNoneOfItsThreadsEverWakes) {
  connect(10);
  executor.reset();
  const NewThreads threads;
  executor = std::make_unique<RclExecutor>(context, GetParam());
  listen();
  spin();
  EXPECT_EQ(threads.count(), GetParam() == TimerMode::kFolded ? 2U : 3U);
  EXPECT_TRUE(threads.fall_asleep());
}

INSTANTIATE_TEST_SUITE_P(EachMode, Rcl,
                         testing::Values(TimerMode::kFolded, TimerMode::kThreadQueued,
                                         TimerMode::kThreadDirect));

}  // namespace
}  // namespace event_queue_executor
