#include "rosbench/garbage.hpp"

namespace rosbench {

namespace {

constexpr std::size_t kNodeBytes = 64;
constexpr std::size_t kKeptLists = 256;

}  // namespace

Garbage::Garbage(std::size_t bytes)
    : nodes_((bytes + kNodeBytes - 1) / kNodeBytes), kept_(kKeptLists) {}

void Garbage::churn(std::uint32_t sequence) {
  List::value_type data;
  data.fill(sequence);
  kept_[oldest_] = List(nodes_, data);
  oldest_ = (oldest_ + 1) % kKeptLists;
}

}  // namespace rosbench
