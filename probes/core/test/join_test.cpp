#include "rosbench/join.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <set>
#include <vector>

#include "fixtures.hpp"

namespace rosbench {
namespace {

using Sequences = std::vector<std::uint32_t>;

// Feeds a Join as Node does, and checks that each complete set has every input in its own slot.
struct Feeder {
  Feeder(std::size_t inputs, std::size_t depth) : inputs(inputs), join(inputs, depth) {}

  void add(std::uint32_t input, const Sequences& sequences) {
    for (const std::uint32_t sequence : sequences) {
      const Join::Outcome outcome = join.add(input, make_message(input, sequence));
      discarded += outcome.discarded;
      if (outcome.complete != nullptr) {
        consume(*outcome.complete, sequence);
      }
    }
  }

  void consume(std::vector<Message>& set, std::uint32_t sequence) {
    ASSERT_EQ(set.size(), inputs);
    for (std::uint32_t input = 0; input < inputs; ++input) {
      EXPECT_EQ(set[input].id, make_id(input, sequence));
      set[input] = {};
    }
    completed.push_back(sequence);
  }

  std::size_t inputs;
  Join join;
  Sequences completed;
  std::size_t discarded = 0;
};

TEST(Join, CompletesASetWhenItsLastInputArrives) {
  Feeder feeder(2, 4);
  feeder.add(1, {0});
  EXPECT_EQ(feeder.completed, Sequences{});
  feeder.add(0, {0});
  EXPECT_EQ(feeder.completed, Sequences{0});
  EXPECT_EQ(feeder.discarded, 0U);
}

TEST(Join, WaitsForAllOfThreeInputs) {
  Feeder feeder(3, 4);
  feeder.add(2, {0, 1, 2});
  feeder.add(0, {0, 1, 2});
  EXPECT_EQ(feeder.completed, Sequences{});
  feeder.add(1, {0, 2});
  EXPECT_EQ(feeder.completed, (Sequences{0, 2}));
  EXPECT_EQ(feeder.discarded, 1U);
}

TEST(Join, LossInTheMiddleCostsOnlyTheSetsThatWereHit) {
  Feeder feeder(2, 8);
  feeder.add(0, {0, 1, 2, 3, 4});
  feeder.add(1, {0, 3, 4});
  EXPECT_EQ(feeder.completed, (Sequences{0, 3, 4}));
  EXPECT_EQ(feeder.discarded, 2U);
}

TEST(Join, ASequenceThatEveryInputLostIsNotCounted) {
  Feeder feeder(2, 4);
  feeder.add(0, {0, 2});
  feeder.add(1, {0, 2});
  EXPECT_EQ(feeder.completed, (Sequences{0, 2}));
  EXPECT_EQ(feeder.discarded, 0U);
}

TEST(Join, ADuplicateDoesNotStandInForAnotherInput) {
  Feeder feeder(2, 4);
  feeder.add(0, {0, 0});
  EXPECT_EQ(feeder.completed, Sequences{});
  feeder.add(1, {0});
  EXPECT_EQ(feeder.completed, Sequences{0});
}

TEST(Join, DuplicatesDoNotCompleteASetTwice) {
  Feeder feeder(2, 4);
  for (int round = 0; round < 2; ++round) {
    feeder.add(0, {0});
    feeder.add(1, {0});
  }
  EXPECT_EQ(feeder.completed, Sequences{0});
  EXPECT_EQ(feeder.discarded, 0U);
}

TEST(Join, MatchesMessagesThatWereReorderedWhileTheyWaited) {
  Feeder feeder(2, 4);
  feeder.add(0, {2, 0, 1});
  feeder.add(1, {0, 1, 2});
  EXPECT_EQ(feeder.completed, (Sequences{0, 1, 2}));
  EXPECT_EQ(feeder.discarded, 0U);
}

TEST(Join, NeverCompletesASetThatWasOvertaken) {
  Feeder feeder(2, 4);
  feeder.add(0, {0, 1, 2});
  feeder.add(1, {1, 0, 2});
  EXPECT_EQ(feeder.completed, (Sequences{1, 2}));
  EXPECT_EQ(feeder.discarded, 1U);
}

TEST(Join, GivesUpTheOldestSetsBeyondItsDepthAndCountsEachOnce) {
  Feeder feeder(2, 2);
  feeder.add(0, {0, 1, 2, 3, 4});
  EXPECT_EQ(feeder.discarded, 3U);
  feeder.add(1, {0, 1, 2, 3, 4});
  EXPECT_EQ(feeder.completed, (Sequences{3, 4}));
  EXPECT_EQ(feeder.discarded, 3U);
}

TEST(Join, DepthCountsSetsHoweverFarApartTheirSequencesAre) {
  Feeder feeder(2, 3);
  feeder.add(0, {0, 3, 300});
  feeder.add(1, {0, 3, 300});
  EXPECT_EQ(feeder.completed, (Sequences{0, 3, 300}));
  EXPECT_EQ(feeder.discarded, 0U);
}

TEST(Join, HoldsAMessageUntilItsSetIsGivenUp) {
  Join join(2, 1);
  const Message message = make_message(0, 0);
  join.add(0, message);
  EXPECT_EQ(message.owner.use_count(), 2);
  join.add(0, make_message(0, 1));
  EXPECT_EQ(message.owner.use_count(), 1);
}

// The rule in the header, with no thought for allocation.
struct Model {
  void add(std::uint32_t input, std::uint32_t sequence) {
    if (!closed.empty() && sequence <= *closed.rbegin()) {
      return;
    }
    open[sequence].insert(input);
    if (open[sequence].size() == inputs) {
      while (open.begin()->first != sequence) {
        close_oldest();
      }
      close_oldest();
      completed.push_back(sequence);
    } else if (open.size() > depth) {
      close_oldest();
    }
  }

  void close_oldest() { closed.insert(open.extract(open.begin()).key()); }

  std::size_t inputs;
  std::size_t depth;
  std::map<std::uint32_t, std::set<std::uint32_t>> open{};
  std::set<std::uint32_t> closed{};
  Sequences completed{};
};

TEST(Join, AgreesWithASimpleModelUnderLossDuplicationAndReordering) {
  std::size_t completed = 0;
  std::size_t discarded = 0;
  for (std::uint32_t seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    Model model{2 + seed % 3, 1 + seed % 7};
    Feeder feeder(model.inputs, model.depth);
    for (std::uint32_t step = 0; step < 300; ++step) {
      const auto input = static_cast<std::uint32_t>(random() % model.inputs);
      const auto sequence = static_cast<std::uint32_t>(step / 6 + random() % 6);
      model.add(input, sequence);
      feeder.add(input, {sequence});
      ASSERT_EQ(feeder.completed, model.completed) << "seed " << seed << ", step " << step;
      ASSERT_EQ(feeder.discarded, model.closed.size() - model.completed.size())
          << "seed " << seed << ", step " << step;
    }
    completed += feeder.completed.size();
    discarded += feeder.discarded;
  }
  EXPECT_GT(std::min(completed, discarded), 1000U) << "the inputs must exercise both outcomes";
}

}  // namespace
}  // namespace rosbench
