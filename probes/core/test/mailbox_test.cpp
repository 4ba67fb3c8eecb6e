#include "rosbench/mailbox.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <thread>
#include <vector>

#include "fixtures.hpp"
#include "rosbench/arrivals.hpp"

namespace rosbench {
namespace {

using Sequences = std::vector<std::uint32_t>;

void push(Mailbox& mailbox, const Sequences& sequences) {
  for (const std::uint32_t sequence : sequences) {
    mailbox.push(make_message(1, sequence));
  }
}

Sequences drain(Mailbox& mailbox) {
  Sequences sequences;
  while (const auto message = mailbox.pop()) {
    sequences.push_back(sequence_of(message->id));
  }
  return sequences;
}

TEST(Mailbox, WithNoDepthKeepsAllInOrder) {
  Mailbox mailbox(0);
  push(mailbox, {1, 2});
  mailbox.pop();
  push(mailbox, {3, 4, 5, 6, 7});
  EXPECT_EQ(drain(mailbox), (Sequences{2, 3, 4, 5, 6, 7}));
}

TEST(Mailbox, StartsEmpty) { EXPECT_FALSE(Mailbox(3).pop().has_value()); }

TEST(Mailbox, DeliversInOrder) {
  Mailbox mailbox(3);
  push(mailbox, {0, 1, 2});
  EXPECT_EQ(drain(mailbox), (Sequences{0, 1, 2}));
}

TEST(Mailbox, KeepsTheLastMessagesWhenItOverflows) {
  Mailbox mailbox(3);
  push(mailbox, {0, 1, 2, 3, 4, 5, 6});
  EXPECT_EQ(drain(mailbox), (Sequences{4, 5, 6}));
}

TEST(Mailbox, KeepsOnlyTheNewestAtDepthOne) {
  Mailbox mailbox(1);
  push(mailbox, {0, 1, 2});
  EXPECT_EQ(drain(mailbox), Sequences{2});
}

TEST(Mailbox, APopMakesRoomForOneMore) {
  Mailbox mailbox(3);
  push(mailbox, {0, 1, 2});
  mailbox.pop();
  push(mailbox, {3});
  EXPECT_EQ(drain(mailbox), (Sequences{1, 2, 3}));
}

TEST(Mailbox, ReleasesWhatItDropsAndWhatItDelivers) {
  Mailbox mailbox(1);
  const Message dropped = make_message(1, 0);
  const Message delivered = make_message(1, 1);
  mailbox.push(dropped);
  mailbox.push(delivered);
  EXPECT_EQ(dropped.owner.use_count(), 1);
  EXPECT_EQ(mailbox.pop().value().buffer, delivered.buffer);
  EXPECT_EQ(delivered.owner.use_count(), 1);
}

TEST(Mailbox, KeepsTheOrderAndTheLastMessageAcrossThreads) {
  constexpr std::uint32_t kLast = 9'999;
  Mailbox mailbox(4);
  std::thread producer([&] {
    for (std::uint32_t sequence = 0; sequence <= kLast; ++sequence) {
      push(mailbox, {sequence});
    }
  });
  Sequences seen;
  for (std::uint32_t attempt = 0; attempt <= kLast; ++attempt) {
    if (const auto message = mailbox.pop()) {
      seen.push_back(sequence_of(message->id));
    }
  }
  producer.join();
  const Sequences rest = drain(mailbox);
  seen.insert(seen.end(), rest.begin(), rest.end());

  ASSERT_GE(seen.size(), 4U);
  EXPECT_EQ(seen.back(), kLast);
  EXPECT_EQ(std::adjacent_find(seen.begin(), seen.end(), std::greater_equal<>()), seen.end());
}

TEST(Arrivals, ABacklogGetsOneEventForEachMessage) {
  Arrivals arrivals;
  for (std::size_t waiting = 1; waiting <= 100; ++waiting) {
    EXPECT_EQ(arrivals.announce(waiting), 1U);
  }
  EXPECT_EQ(arrivals.announce(103), 3U);
}

TEST(Arrivals, AMessageThatDisplacesAnotherTakesOverItsEvent) {
  Arrivals arrivals;
  EXPECT_EQ(arrivals.announce(1), 1U);
  EXPECT_EQ(arrivals.announce(1), 0U);
  arrivals.serve();
  EXPECT_EQ(arrivals.announce(1), 1U);
}

}  // namespace
}  // namespace rosbench
