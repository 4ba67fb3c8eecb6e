// Allocation pressure: linked lists that live for a while.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <vector>

namespace rosbench {

class Garbage {
 public:
  // With the list's two links, a node is 64 bytes.
  using List = std::list<std::array<std::uint64_t, 6>>;

  explicit Garbage(std::size_t bytes);

  // Builds a list, and drops the oldest.
  void churn(std::uint32_t sequence);
  const std::vector<List>& kept() const { return kept_; }

 private:
  std::size_t nodes_;
  std::vector<List> kept_;
  std::size_t oldest_ = 0;
};

}  // namespace rosbench
