#include "event_queue_executor/core/event_queue.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <string>

#include "support.hpp"

namespace event_queue_executor {
namespace {

struct Letter : Source {
  Letter(char name, std::size_t limit) : Source(limit), name(name) {}
  Letter(char name, Urgent tag) : Source(tag), name(name) {}
  bool run() override { return true; }
  char name;
};

struct Queue : testing::Test {
  template <typename Limit = std::size_t>
  Letter& add(char name, Limit limit = kUnlimited) {
    queue.attach(*letters.emplace_back(std::make_shared<Letter>(name, limit)));
    return *letters.back();
  }

  char next() { return static_cast<Letter&>(*queue.pop(kNoWait)).name; }

  std::string drain() {
    std::string names;
    while (const auto source = queue.pop(kNoWait)) {
      names += static_cast<Letter&>(*source).name;
    }
    return names;
  }

  std::vector<std::shared_ptr<Letter>> letters;
  EventQueue queue;
};

TEST_F(Queue, HandsOutEventsInTheOrderOfArrival) {
  Letter& a = add('a');
  Letter& b = add('b');
  queue.post(a, 2);
  queue.post(b);
  queue.post(a);
  EXPECT_EQ(queue.size(), 4U);
  EXPECT_EQ(drain(), "aaba");
}

TEST_F(Queue, HoldsNoMoreEventsThanTheHistoryHoldsMessages) {
  queue.post(add('a', 1), 100);
  queue.post(add('b', 3), 100);
  EXPECT_EQ(drain(), "abbb");
}

TEST_F(Queue, LetsAFloodNeitherStarveTheRestNorLoseAnEvent) {
  queue.post(add('a'), 1000);
  queue.post(add('b'));
  const std::string order = drain();
  EXPECT_EQ(order.find('b'), EventQueue::kPlacesPerSource);
  EXPECT_EQ(order.size(), 1001U);
}

TEST_F(Queue, PutsEveryUrgentEventAheadOfABacklog) {
  queue.post(add('a'), 1000);
  queue.post(add('T', Urgent()), 5);
  queue.post_at(add('U', Urgent()), Clock::now());
  EXPECT_EQ(drain(), "TU" + std::string(1000, 'a'));
}

TEST_F(Queue, GivesABacklogATurnBetweenRoundsOfUrgentEvents) {
  Letter& timer = add('T', Urgent());
  queue.post(add('a'), 1000);
  for (int round = 0; round < 10; ++round) {
    queue.post(timer);
    ASSERT_TRUE(eventually([&] { return next() == 'T'; }));
    queue.post(timer);
    EXPECT_EQ(next(), 'a');
  }
}

TEST_F(Queue, MakesATurnLongerAfterALongRoundButEndsItWithThoseThatWaited) {
  Letter& timer = add('T', Urgent());
  Letter& a = add('a');
  queue.post(timer);
  queue.post(a, 3);
  EXPECT_EQ(next(), 'T');
  std::this_thread::sleep_for(400ms);
  queue.post(timer);
  EXPECT_EQ(next(), 'a');
  queue.post(a, 2);
  EXPECT_EQ(drain(), "aaTaa");
}

TEST_F(Queue, ForgetsADetachedUrgentSourceWhereverItStands) {
  for (const std::size_t gone : {0, 1, 2}) {
    std::string names = "TUV";
    const std::array sources{&add('T', Urgent()), &add('U', Urgent()), &add('V', Urgent())};
    queue.post(add('S', Urgent()));
    for (Letter* each : sources) {
      queue.post(*each);
    }
    EXPECT_EQ(next(), 'S');
    queue.detach(*sources.at(gone));
    queue.post(add('W', Urgent()));
    EXPECT_EQ(drain(), names.erase(gone, 1) + "W");
  }
}

TEST_F(Queue, ForgetsADetachedSource) {
  Letter& a = add('a');
  Letter& b = add('b');
  queue.post(a, 100);
  queue.post(b, 2);
  queue.post_at(a, Clock::now());
  queue.detach(a);
  queue.post(a);
  queue.post_at(a, Clock::now());
  EXPECT_EQ(queue.size(), 2U);
  EXPECT_EQ(drain(), "bb");
}

TEST_F(Queue, KeepsItsOrderWhenItGrowsPartWayRound) {
  Letter& a = add('a', 16);
  Letter& b = add('b', 16);
  std::string expected;
  queue.post(a, 11);
  drain();
  for (int round = 0; round < 16; ++round, expected += "ab") {
    queue.post(a);
    queue.post(b);
  }
  queue.post(add('c'));
  EXPECT_EQ(drain(), expected + "c");
}

TEST_F(Queue, RingsAlarmsInTheOrderThatTheyAreDueHoweverTheyWereMoved) {
  std::mt19937 random(7);  // NOLINT(cert-msc51-cpp)
  for (char name = 'a'; name <= 'z'; ++name) {
    add(name);
  }
  for (int round = 0; round < 50; ++round) {
    std::map<char, Clock::time_point> due;
    for (int step = 0; step < 60; ++step) {
      Letter& letter = *letters[random() % letters.size()];
      const auto when = Clock::time_point(Clock::duration(random() % 1000 * 100 + step));
      queue.post_at(letter, due[letter.name] = random() % 5 == 0 ? kNever : when);
    }
    std::map<Clock::time_point, char> in_order;
    for (const auto& [name, when] : due) {
      in_order[when] = name;
    }
    in_order.erase(kNever);
    std::string expected;
    for (const auto& [when, name] : in_order) {
      expected += name;
    }
    ASSERT_EQ(drain(), expected);
  }
}

TEST_F(Queue, NeverRingsAnAlarmEarly) {
  const auto due = Clock::now() + 20ms;
  queue.post_at(add('a'), due);
  EXPECT_NE(queue.pop(kNever), nullptr);
  EXPECT_GE(Clock::now(), due);
}

TEST_F(Queue, WakesASleeperForAPostAnEarlierAlarmOrAnInterrupt) {
  Letter& a = add('a');
  queue.post_at(add('z'), Clock::now() + 1h);
  const auto popped_after = [&](const std::function<void()>& action) {
    auto popped = std::async(std::launch::async, [&] { return queue.pop(kNever); });
    std::this_thread::sleep_for(10ms);
    action();
    return popped.get().get();
  };
  EXPECT_EQ(popped_after([&] { queue.post(a); }), &a);
  EXPECT_EQ(popped_after([&] { queue.post_at(a, Clock::now()); }), &a);
  EXPECT_EQ(popped_after([&] { queue.interrupt(); }), nullptr);
}

TEST_F(Queue, LosesNothingFromManyThreads) {
  constexpr int kEach = 20'000;
  std::vector<std::thread> threads;
  for (const char name : {'a', 'b', 'c'}) {
    threads.emplace_back([this, &letter = add(name)] {
      for (int count = 0; count < kEach; ++count) {
        queue.post(letter);
      }
    });
  }
  std::map<char, int> counts;
  for (int count = 0; count < 3 * kEach; ++count) {
    ++counts[static_cast<Letter&>(*queue.pop(kNever)).name];
  }
  std::for_each(threads.begin(), threads.end(), [](auto& each) { each.join(); });
  EXPECT_EQ(counts, (std::map<char, int>{{'a', kEach}, {'b', kEach}, {'c', kEach}}));
  EXPECT_EQ(queue.size(), 0U);
}

}  // namespace
}  // namespace event_queue_executor
