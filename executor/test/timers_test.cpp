#include <algorithm>
#include <rosgraph_msgs/msg/clock.hpp>

#include "behaviour.hpp"

namespace event_queue_executor {
namespace {

struct RclcppTimers : Behaviour {};

// Calls cannot outnumber the periods that the timer was free in, however slow the machine is.
TEST_P(RclcppTimers, OneLongCallbackIsNotFollowedByABurst) {
  Clock::time_point resumed;
  std::promise<Clock::duration> twenty_calls;
  keep(node->create_wall_timer(1ms, [&] {
    if (++calls == 1) {
      std::this_thread::sleep_for(100ms);
      resumed = Clock::now();
    } else if (calls == 21) {
      twenty_calls.set_value(Clock::now() - resumed);
    }
  }));
  spin();
  EXPECT_GE(twenty_calls.get_future().get(), 18ms);
  stop();
}

TEST_P(RclcppTimers, CancellingAndResettingOneOfFourMovesOnlyThatOne) {
  std::array<std::atomic<int>, 4> counts{};
  std::vector<rclcpp::TimerBase::SharedPtr> timers;
  std::atomic<bool> cancel_in_callback{false};
  std::atomic<bool> reset_in_callback{false};
  timers.reserve(counts.size());
  for (auto& count : counts) {
    timers.push_back(node->create_wall_timer(2ms, [&] { ++count; }));
  }
  keep(node->create_wall_timer(2ms, [&] {
    if (cancel_in_callback.exchange(false)) {
      timers[2]->cancel();
    } else if (reset_in_callback.exchange(false)) {
      timers[2]->reset();
    }
  }));
  const auto advances = [&](std::size_t index) {
    const int before = counts.at(index);
    return eventually([&] { return counts.at(index) > before + 5; });
  };
  spin();
  for (const bool in_callback : {false, true}) {
    in_callback ? void(cancel_in_callback = true) : timers[2]->cancel();
    EXPECT_TRUE(eventually([&] { return timers[2]->is_canceled(); }) && advances(0));
    const int stopped_at = counts[2];
    EXPECT_TRUE(advances(0) && advances(1) && advances(3));
    EXPECT_EQ(counts[2], stopped_at);
    in_callback ? void(reset_in_callback = true) : timers[2]->reset();
    EXPECT_TRUE(advances(2));
  }
  stop();
}

TEST_P(RclcppTimers, AResetPutsTheNextCallOffByAWholePeriod) {
  std::promise<Clock::time_point> called;
  rclcpp::TimerBase::SharedPtr timer;
  timer = node->create_wall_timer(150ms, [&] {
    timer->cancel();
    called.set_value(Clock::now());
  });
  executor->add_node(node);
  executor->spin_some();
  std::this_thread::sleep_for(50ms);
  const auto reset_at = Clock::now();
  timer->reset();
  auto future = called.get_future();
  executor->spin_until_future_complete(future);
  EXPECT_GE(future.get() - reset_at, 149ms);
}

TEST_P(RclcppTimers, AShorterPeriodTakesEffectAtTheReset) {
  if (stock()) {
    GTEST_SKIP() << "the stock executor does not wake for this on every distribution";
  }
  const auto timer = keep(node->create_wall_timer(1h, [this] { ++calls; }));
  spin();
  settle();
  std::int64_t old_period = 0;
  ASSERT_EQ(rcl_timer_exchange_period(timer->get_timer_handle().get(), 1'000'000, &old_period),
            RCL_RET_OK);
  timer->reset();
  EXPECT_TRUE(eventually([&] { return calls > 0; }));
}

TEST_P(RclcppTimers, AOneShotThatRecreatesItselfIsNeverFiredByAStaleEvent) {
  rclcpp::TimerBase::SharedPtr timer;
  std::function<void()> arm = [&] {
    timer.reset();
    timer = node->create_wall_timer(3ms, [&, made = Clock::now()] {
      EXPECT_GE(Clock::now() - made, 2900us);
      ++calls;
      arm();
    });
  };
  arm();
  spin();
  EXPECT_TRUE(eventually([&] { return calls >= 50; }));
  stop();
}

TEST_P(RclcppTimers, ADestroyedTimerLetsGoOfItsCallback) {
  const auto token = std::make_shared<int>();
  auto timer = node->create_wall_timer(1ms, [this, token] { ++calls; });
  spin();
  ASSERT_TRUE(eventually([&] { return calls > 0; }));
  timer.reset();
  EXPECT_TRUE(eventually([&] { return token.use_count() == 1; }));
}

TEST_P(RclcppTimers, OnSimulatedTimeTheyFollowTheClockTopic) {
  const std::string topic = std::string(node->get_namespace()) + "/clock";
  const auto clock = node->create_publisher<rosgraph_msgs::msg::Clock>(topic, 10);
  node = make_node("simulated", rclcpp::NodeOptions()
                                    .parameter_overrides({{"use_sim_time", true}})
                                    .arguments({"--ros-args", "-r", "/clock:=" + topic}));
  const auto set_time = [&](int seconds) {
    rosgraph_msgs::msg::Clock message;
    message.clock.sec = seconds;
    return eventually([&] {
      clock->publish(message);
      return node->now().seconds() == seconds;
    });
  };
  spin();
  ASSERT_TRUE(set_time(1000));
  keep(rclcpp::create_timer(node, node->get_clock(), rclcpp::Duration(1h), [this] { ++calls; }));
  keep(rclcpp::create_timer(node, node->get_clock(), rclcpp::Duration(1ms), [this] { ++last; }));
  settle();
  EXPECT_EQ(calls + last, 0);
  for (int hours = 1; hours <= 3; ++hours) {
    ASSERT_TRUE(set_time(1000 + 3600 * hours + hours));
    EXPECT_TRUE(eventually([&] { return calls == hours; }));
  }
}

TEST_P(RclcppTimers, NeverOverlapACallbackOfTheirOwnExclusiveGroup) {
  int inside = 0;  // not atomic, so that ThreadSanitizer checks the exclusion too
  const auto work = [&] {
    EXPECT_EQ(++inside, 1);
    std::this_thread::sleep_for(200us);
    --inside;
  };
  const auto publish = connect("numbers", rclcpp::QoS(200), [&](int /*number*/) {
    work();
    ++calls;
  });
  keep(node->create_wall_timer(500us, [&] {
    work();
    ++last;
  }));
  spin();
  publish(1, 200);
  EXPECT_TRUE(eventually([&] { return calls == 200 && last > 20; }));
  stop();
}

TEST_P(RclcppTimers, OnlyInTheDirectModeDoTheyRunBesideAnotherGroup) {
  Gate gate;
  const auto other = node->create_callback_group(rclcpp::CallbackGroupType::MutuallyExclusive);
  const auto publish = connect(
      "numbers", rclcpp::QoS(1), [&](int /*n*/) { gate.pass(); }, other);
  keep(node->create_wall_timer(1ms, [this] { ++calls; }));
  spin();
  EXPECT_TRUE(eventually([&] { return calls > 5; }));
  publish(1, 1);
  EXPECT_TRUE(gate.reached());
  const int before = calls;
  if (GetParam() == TimerMode::kThreadDirect) {
    EXPECT_TRUE(eventually([&] { return calls > before + 5; }));
  } else {
    settle();
    EXPECT_EQ(calls, before);
  }
  gate.open();
  stop();
}

TEST_P(RclcppTimers, OneThatAlwaysOverrunsStarvesNeitherMessagesNorCancel) {
  if (stock()) {
    GTEST_SKIP() << "the stock executor serves timers first";
  }
  const auto publish = connect("numbers", rclcpp::QoS(50), [this](int /*number*/) { ++calls; });
  keep(node->create_wall_timer(1ms, [] { std::this_thread::sleep_for(2ms); }));
  spin();
  settle();
  publish(1, 50);
  EXPECT_TRUE(eventually([&] { return calls == 50; }));
}

// It counts messages and not time, so a slow machine changes nothing.
TEST_P(RclcppTimers, OneThatIsDueWaitsForNoBacklog) {
  constexpr int kDepth = 1000;
  std::vector<int> messages_before_tick;
  rclcpp::TimerBase::SharedPtr timer;
  const auto publish = connect("numbers", rclcpp::QoS(kDepth), [&](int /*number*/) {
    if (!timer) {
      timer = node->create_wall_timer(1ms, [this, &messages_before_tick] {
        messages_before_tick.push_back(calls.exchange(0));
        last = static_cast<int>(messages_before_tick.size());
      });
    }
    ++calls;
    std::this_thread::sleep_for(5ms);
  });
  publish(1, kDepth);
  spin();
  EXPECT_TRUE(eventually([&] { return last >= 21; }));
  stop();
  ASSERT_GE(messages_before_tick.size(), 21U);
  EXPECT_LT(messages_before_tick.front(), 16);
  const auto middle = messages_before_tick.begin() + 10;
  std::nth_element(messages_before_tick.begin(), middle, messages_before_tick.end());
  EXPECT_LE(*middle, 2);
}

ON_EVERY_EXECUTOR(RclcppTimers);

}  // namespace
}  // namespace event_queue_executor
