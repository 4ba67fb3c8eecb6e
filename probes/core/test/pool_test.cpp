#include "rosbench/pool.hpp"

#include <gtest/gtest.h>

namespace rosbench {
namespace {

TEST(Pool, ABufferIsFreeOnlyOnceTheLastSubscriberHasLetGo) {
  Pool pool;
  auto first = std::make_shared<Buffer>(100);
  auto second = first;
  const void* address = first->data();
  pool.hand_back(first);
  pool.hand_back(second);
  first.reset();
  EXPECT_TRUE(pool.reclaim().empty());
  second.reset();
  EXPECT_EQ(pool.reclaim().data(), address);
  EXPECT_TRUE(pool.reclaim().empty());
}

TEST(Pool, KeepsOnlyAFewOfABurst) {
  Pool pool;
  for (int count = 0; count < 100; ++count) {
    pool.hand_back(std::make_shared<Buffer>(1));
  }
  int reclaimed = 0;
  while (!pool.reclaim().empty()) {
    ++reclaimed;
  }
  EXPECT_EQ(reclaimed, 4);
}

}  // namespace
}  // namespace rosbench
