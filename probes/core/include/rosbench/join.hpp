// Matches one message from each of several topics by sequence number.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "rosbench/message.hpp"

namespace rosbench {

// Behaves like message_filters' TimeSynchronizer: it holds up to `depth` incomplete sets, and a
// complete set discards the older ones. It allocates nothing after construction.
class Join {
 public:
  struct Outcome {
    std::vector<Message>* complete = nullptr;  // the caller empties these slots after use
    std::size_t discarded = 0;                 // incomplete sets that were given up
  };

  Join(std::size_t inputs, std::size_t depth);

  Outcome add(std::size_t input, const Message& message);

 private:
  struct Set {
    std::uint32_t sequence = 0;
    std::size_t present = 0;
    std::vector<Message> messages;

    void clear();
  };
  using Position = std::vector<Set>::iterator;

  Position find_or_open(std::uint32_t sequence);
  Set& close_through(Position last);

  std::vector<Set> sets_;  // the open sets in order of sequence, then the spare ones
  std::ptrdiff_t open_ = 0;
  std::int64_t last_closed_ = -1;  // the newest sequence that was completed or given up
};

}  // namespace rosbench
