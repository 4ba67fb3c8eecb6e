#include "event_queue_executor/core/relay.hpp"

#include <gtest/gtest.h>

#include "support.hpp"

namespace event_queue_executor {
namespace {

// A dispatcher with one task, which a relay serves.
struct Station {
  struct Counter : Task {
    Counter() : Task(kUnlimited, nullptr) {}
    bool run() override { return ++runs > 0; }
    int runs = 0;
  };

  Station() { dispatcher.add(*task); }

  int runs() {
    dispatcher.run_ready([] { return true; });
    return task->runs;
  }

  std::shared_ptr<Counter> task = std::make_shared<Counter>();
  Dispatcher dispatcher{TimerMode::kFolded};
  Relay relay{dispatcher, task};
};

TEST(Relay, PostsForItsOwnTaskAndAnOldTicketForNone) {
  const void* old = Station().relay.ticket();
  Station first;
  Station second;
  Relay::call(old, 7);
  Relay::call(first.relay.ticket(), 2);
  Relay::call(second.relay.ticket(), 3);
  EXPECT_EQ(first.runs(), 2);
  EXPECT_EQ(second.runs(), 3);
}

TEST(Relay, CanBeDestroyedWithItsDispatcherWhileItIsCalled) {
  std::atomic<const void*> ticket{nullptr};
  const Flood calls([&] { Relay::call(ticket, 1); });
  for (int round = 0; round < 50; ++round) {
    const auto station = std::make_unique<Station>();
    ticket = station->relay.ticket();
    EXPECT_EQ(station->dispatcher.run_next(Clock::now() + 20s), Dispatcher::Outcome::kWorked);
  }
}

}  // namespace
}  // namespace event_queue_executor
