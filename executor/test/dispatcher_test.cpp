#include "event_queue_executor/core/dispatcher.hpp"

#include <gtest/gtest.h>

#include <stdexcept>

#include "support.hpp"

namespace event_queue_executor {
namespace {

template <typename Base>
struct Calling : Base {
  template <typename... Arguments>
  explicit Calling(std::function<void()> callback, Arguments... arguments)
      : Base(arguments...), callback(std::move(callback)) {}

  bool run() override {
    callback();
    return true;
  }

  std::function<void()> callback;
};

struct Timers : testing::TestWithParam<TimerMode> {
  // Returns it once its first prompt is out of the way.
  std::shared_ptr<TimerTask> add_timer(std::function<void()> callback, const Exclusion& rule = {}) {
    auto timer = std::make_shared<Calling<TimerTask>>([] {}, rule);
    dispatcher.add_timer(timer);
    dispatcher.run_next(kNever);
    timer->callback = std::move(callback);
    kept.push_back(timer);
    return timer;
  }

  bool run_ready() {
    return dispatcher.run_ready([] { return true; });
  }

  std::vector<std::shared_ptr<Task>> kept;
  Dispatcher dispatcher{GetParam()};
};

TEST_P(Timers, ADueTimerIsReadyWhicheverThreadKeepsIt) {
  int calls = 0;
  const auto timer = add_timer([&] { ++calls; });
  for (int round = 1; round <= 100; ++round) {
    dispatcher.schedule(*timer, Clock::now());
    EXPECT_TRUE(run_ready());
    ASSERT_EQ(calls, round);
  }
  EXPECT_FALSE(run_ready());
}

TEST_P(Timers, ATimerHasAtMostOnePendingEvent) {
  int calls = 0;
  const auto timer = add_timer([&] { ++calls; });
  dispatcher.post(*timer, 50);
  dispatcher.schedule(*timer, Clock::now());
  run_ready();
  EXPECT_EQ(calls, 1);
}

TEST_P(Timers, ABusyTimerTakesNoPlaceOfWhatWasReadyAndDoesNotProlongTheRun) {
  std::shared_ptr<TimerTask> timer;
  timer = add_timer([&] { dispatcher.post(*timer); });
  int calls = 0;
  const auto dropped = std::make_shared<Calling<Task>>([] { FAIL(); }, 5, nullptr);
  const auto task = std::make_shared<Calling<Task>>(
      [&] {
        ++calls;
        dispatcher.remove(*dropped);
      },
      10, nullptr);
  for (const auto& each : {task, dropped}) {
    dispatcher.add(*each);
    dispatcher.post(*each, 10);
  }
  dispatcher.post(*timer);
  run_ready();
  EXPECT_EQ(calls, 10);
}

TEST_P(Timers, ARemovedTimerNeverRuns) {
  const auto timer = add_timer([] { FAIL(); });
  dispatcher.schedule(*timer, Clock::now());
  dispatcher.remove_timer(*timer);
  EXPECT_FALSE(run_ready());
}

TEST_P(Timers, OnlyTheDirectModeCallsBackOnAnotherThread) {
  std::promise<std::thread::id> caller;
  const auto timer = add_timer([&] {
    caller.set_value(std::this_thread::get_id());
    dispatcher.interrupt();
  });
  const Dispatcher::DirectScope scope(dispatcher);
  dispatcher.schedule(*timer, Clock::now());
  dispatcher.run_next(kNever);
  EXPECT_EQ(caller.get_future().get() != std::this_thread::get_id(),
            GetParam() == TimerMode::kThreadDirect);
}

TEST_P(Timers, ATimerWaitsForItsBusyGroup) {
  const Exclusion group = std::make_shared<std::mutex>();
  std::atomic<int> calls{0};
  const auto timer = add_timer([&] { ++calls; }, group);
  const auto busy = std::make_shared<Calling<Task>>(
      [&] {
        dispatcher.schedule(*timer, Clock::now());
        settle();
        EXPECT_EQ(calls, 0);
      },
      1, group);
  dispatcher.add(*busy);
  dispatcher.post(*busy);
  const Dispatcher::DirectScope scope(dispatcher);
  dispatcher.run_next(kNever);
  EXPECT_TRUE(eventually([&] { return run_ready() || calls == 1; }));
  EXPECT_EQ(calls, 1);
}

TEST_P(Timers, ACallbacksExceptionReachesTheThreadThatSpins) {
  const auto timer = add_timer([] { throw std::domain_error("from the callback"); });
  const Dispatcher::DirectScope scope(dispatcher);
  dispatcher.schedule(*timer, Clock::now());
  EXPECT_THROW(dispatcher.run_next(kNever), std::domain_error);
}

INSTANTIATE_TEST_SUITE_P(EachMode, Timers,
                         testing::Values(TimerMode::kFolded, TimerMode::kThreadQueued,
                                         TimerMode::kThreadDirect));

TEST(Poster, OutlivesItsDispatcher) {
  std::function<void(std::size_t)> post;
  int calls = 0;
  {
    Dispatcher dispatcher(TimerMode::kFolded);
    const auto task = std::make_shared<Calling<Task>>([&] { ++calls; }, 5, nullptr);
    dispatcher.add(*task);
    post = dispatcher.poster(task);
    post(2);
    dispatcher.run_ready([] { return true; });
    dispatcher.remove(*task);
  }
  post(1);
  EXPECT_EQ(calls, 2);
}

}  // namespace
}  // namespace event_queue_executor
