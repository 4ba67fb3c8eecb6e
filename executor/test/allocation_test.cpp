#include <gtest/gtest.h>

#include "count_allocations.hpp"
#include "event_queue_executor/core/dispatcher.hpp"

namespace event_queue_executor {
namespace {

template <typename Base>
struct Counting : Base {
  using Base::Base;
  bool run() override { return ++runs > 0; }
  int runs = 0;
};

TEST(Allocation, NoEventOrAlarmAllocates) {
  Dispatcher dispatcher(TimerMode::kFolded);
  const std::size_t at_start = allocations;
  const auto task = std::make_shared<Counting<Task>>(kUnlimited, nullptr);
  const auto timer = std::make_shared<Counting<TimerTask>>(nullptr);
  dispatcher.add(*task);
  dispatcher.add_timer(timer);
  const auto post = dispatcher.poster(task);
  const std::size_t before = allocations;
  for (int round = 0; round < 10; ++round) {
    post(1000);
    dispatcher.schedule(*timer, Clock::now());
    while (dispatcher.run_next(kNoWait) != Dispatcher::Outcome::kEmpty) {
    }
  }
  EXPECT_EQ(allocations, before);
  EXPECT_GT(before, at_start);
  EXPECT_EQ(task->runs + timer->runs, 10'010);
}

}  // namespace
}  // namespace event_queue_executor
