#include "rosbench/garbage.hpp"

#include <gtest/gtest.h>

#include <set>

namespace rosbench {
namespace {

TEST(Garbage, KeepsTheListsOfTheLast256Runs) {
  Garbage garbage(129);
  for (std::uint32_t sequence = 0; sequence < 300; ++sequence) {
    garbage.churn(sequence);
  }
  std::set<std::uint64_t> sequences;
  for (const Garbage::List& list : garbage.kept()) {
    ASSERT_EQ(list.size(), 3U);
    sequences.insert(list.back().back());
  }
  EXPECT_EQ(sequences.size(), 256U);
  EXPECT_EQ(*sequences.begin(), 44U);
}

}  // namespace
}  // namespace rosbench
