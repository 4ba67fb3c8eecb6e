#include "playing_stack.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <fstream>
#include <limits>
#include <stdexcept>
#include <thread>

#include "handle.hpp"

namespace rosbench {
namespace {

constexpr Nanos kLongestSleep = 100'000'000;

// On the tape, each message's bytes follow one of these.
struct Entry {
  Nanos offset;
  MessageId id;
  std::uint32_t publisher;  // an index into NodeRow::publishers
  std::uint32_t bytes;
};

}  // namespace

std::unique_ptr<Publisher> PlayingStack::advertise(Node& node, const EndpointRow& row) {
  auto publisher = RclStack::advertise(node, row);
  publishers_.push_back(dynamic_cast<const RclPublisher&>(*publisher).handle());
  return publisher;
}

void PlayingStack::add_timer(Node& node, std::size_t /*callback*/, Nanos first_due) {
  node_ = &node;
  start_ = first_due;
}

void PlayingStack::spin() {
  std::ifstream tape(tape_, std::ios::binary);
  if (!tape) {
    throw std::runtime_error("cannot read " + tape_);
  }
  std::vector<std::uint8_t> bytes;
  for (Entry entry{}; tape.read(reinterpret_cast<char*>(&entry), sizeof entry);) {
    bytes.resize(entry.bytes);
    if (!tape.read(reinterpret_cast<char*>(bytes.data()), entry.bytes)) {
      throw std::runtime_error(tape_ + " ends inside a message");
    }
    if (!sleep_until(start_ + entry.offset)) {
      return;
    }
    const rcl_serialized_message_t message{bytes.data(), bytes.size(), bytes.size(),
                                           rcl_get_default_allocator()};
    const rcl_publisher_t* publisher = publishers_.at(entry.publisher);
    node_->on_played(entry.publisher, entry.id);
    check(rcl_publish_serialized_message(publisher, &message, nullptr), "publishing");
  }
  sleep_until(std::numeric_limits<Nanos>::max());
}

bool PlayingStack::sleep_until(Nanos time) const {
  for (Nanos left = time - now(); left > 0 && !stopped_; left = time - now()) {
    std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(left, kLongestSleep)));
  }
  return !stopped_;
}

}  // namespace rosbench
