#include "rosbench/join.hpp"

#include <algorithm>

namespace rosbench {

void Join::Set::clear() {
  present = 0;
  std::fill(messages.begin(), messages.end(), Message{});
}

// The extra set takes a new sequence until the oldest has been given up.
Join::Join(std::size_t inputs, std::size_t depth)
    : sets_(depth + 1, Set{0, 0, std::vector<Message>(inputs)}) {}

Join::Outcome Join::add(std::size_t input, const Message& message) {
  const std::uint32_t sequence = sequence_of(message.id);
  if (sequence <= last_closed_) {
    return {};  // too late to be matched
  }
  const auto set = find_or_open(sequence);
  if (!set->messages[input].owner) {
    set->messages[input] = message;
    ++set->present;
  }
  if (set->present == set->messages.size()) {
    const auto older = static_cast<std::size_t>(set - sets_.begin());
    std::for_each(sets_.begin(), set, [](Set& each) { each.clear(); });
    set->present = 0;
    return {&close_through(set).messages, older};
  }
  if (open_ == static_cast<std::ptrdiff_t>(sets_.size())) {
    close_through(sets_.begin()).clear();
    return {nullptr, 1};
  }
  return {};
}

Join::Position Join::find_or_open(std::uint32_t sequence) {
  const auto spare = sets_.begin() + open_;
  const auto set = std::partition_point(sets_.begin(), spare,
                                        [&](const Set& each) { return each.sequence < sequence; });
  if (set == spare || set->sequence != sequence) {
    std::rotate(set, spare, spare + 1);
    set->sequence = sequence;
    ++open_;
  }
  return set;
}

// Moves the sets up to `last` behind the open ones, and returns `last` in its new place.
Join::Set& Join::close_through(Position last) {
  const auto spare = sets_.begin() + open_;
  last_closed_ = last->sequence;
  open_ = std::rotate(sets_.begin(), last + 1, spare) - sets_.begin();
  return *(spare - 1);
}

}  // namespace rosbench
