#include "rosbench/join.hpp"

#include <algorithm>

namespace rosbench {

void Join::Set::clear() {
  present = 0;
  std::fill(messages.begin(), messages.end(), Message{});
}

Join::Join(std::size_t inputs, std::size_t depth)
    : sets_(depth, Set{0, 0, std::vector<Message>(inputs)}) {}

Join::Outcome Join::add(std::size_t input, const Message& message) {
  Outcome outcome;
  const std::uint32_t sequence = sequence_of(message.id);
  Set& set = sets_[sequence % sets_.size()];
  if (sequence <= last_complete_ || (set.present > 0 && set.sequence > sequence)) {
    return outcome;  // its set is complete, or was given up and counted then
  }
  if (set.present > 0 && set.sequence < sequence) {
    set.clear();
    ++outcome.discarded;
  }
  set.sequence = sequence;
  if (!set.messages[input].owner) {
    set.messages[input] = message;
    ++set.present;
  }
  if (set.present < set.messages.size()) {
    return outcome;
  }
  set.present = 0;
  outcome.complete = &set.messages;
  if (sequence > last_complete_ + 1) {
    for (Set& other : sets_) {
      if (other.present > 0 && other.sequence < sequence) {
        other.clear();
        ++outcome.discarded;
      }
    }
  }
  last_complete_ = sequence;
  return outcome;
}

}  // namespace rosbench
