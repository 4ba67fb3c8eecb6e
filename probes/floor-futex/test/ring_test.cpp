#include "../ring.hpp"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "../doorbell.hpp"
#include "../memory.hpp"

namespace rosbench {
namespace {

struct TestRing {
  TestRing(std::size_t bytes, std::size_t slots)
      : payload(bytes),
        memory(make_memory(Ring::bytes_for(bytes, slots))),
        ring(memory.mapping.get(), memory.bytes, bytes) {}

  void write(MessageId first, MessageId last) {
    for (MessageId id = first; id <= last; ++id) {
      std::memset(ring.begin(id), static_cast<std::uint8_t>(id), payload.size());
      ring.commit();
    }
  }

  bool holds(MessageId id) const {
    return payload == std::vector<std::uint8_t>(payload.size(), static_cast<std::uint8_t>(id));
  }

  std::vector<MessageId> drain(std::uint64_t& cursor) {
    std::vector<MessageId> ids;
    while (const auto id = ring.take(cursor, payload.data())) {
      EXPECT_TRUE(holds(*id));
      ids.push_back(*id);
    }
    return ids;
  }

  std::vector<std::uint8_t> payload;
  Memory memory;
  Ring ring;
};

using Ids = std::vector<MessageId>;

TEST(Ring, EachReaderGetsEveryByteInOrder) {
  for (const std::size_t bytes : {1, 56, 57, 100'000}) {
    TestRing test(bytes, 4);
    std::uint64_t first = 0;
    std::uint64_t second = 0;
    test.write(1, 3);
    EXPECT_EQ(test.drain(first), (Ids{1, 2, 3}));
    EXPECT_EQ(test.drain(second), (Ids{1, 2, 3}));
    test.write(4, 6);
    EXPECT_EQ(test.drain(first), (Ids{4, 5, 6}));
  }
}

TEST(Ring, ALateReaderGetsTheNewestAndNothingHalfWritten) {
  TestRing test(8, 4);
  std::uint64_t cursor = 0;
  test.write(1, 10);
  *test.ring.begin(11) = 11;
  EXPECT_EQ(test.drain(cursor), (Ids{8, 9, 10}));
}

TEST(Ring, ItsSizeFollowsTheDepthWithinBounds) {
  EXPECT_EQ(Ring::slots_for(1'000'000, 10), 11U);
  EXPECT_EQ(Ring::slots_for(1, 1), 1025U);
  EXPECT_EQ(Ring::slots_for(std::size_t{1} << 28U, 1000), 3U);
}

TEST(Ring, AWriterThatOvertakesAReaderTearsNoMessage) {
  constexpr MessageId kLast = 50'000;
  TestRing test(16'000, 2);
  std::thread writer([&] { test.write(1, kLast); });
  std::uint64_t cursor = 0;
  for (MessageId previous = 0; previous != kLast;) {
    if (const auto id = test.ring.take(cursor, test.payload.data())) {
      EXPECT_TRUE(*id > previous && test.holds(*id));
      previous = *id;
    }
  }
  writer.join();
}

TEST(Doorbell, NoRingIsMissed) {
  constexpr int kTurns = 2000;
  std::array<Doorbell, 2> bells;
  std::atomic<int> turn{0};
  const Nanos deadline = now() + 60 * kNanosPerSecond;
  const auto play = [&](int side) {
    for (int mine = side; mine < kTurns; mine += 2) {
      while (turn != mine) {
        bells[side].wait(deadline, [&] { return turn == mine; });
      }
      ++turn;
      bells[1 - side].ring();
    }
  };
  std::thread other(play, 1);
  play(0);
  other.join();
  EXPECT_LT(now(), deadline);
}

}  // namespace
}  // namespace rosbench
