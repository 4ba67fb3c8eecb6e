// The interpreter of one node's rows: triggers, joins, busy work, publishing and recording.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "rosbench/join.hpp"
#include "rosbench/message.hpp"
#include "rosbench/recorder.hpp"
#include "rosbench/table.hpp"

namespace rosbench {

// A stack's publisher or subscription.
class Endpoint {
 public:
  virtual ~Endpoint() = default;
  virtual std::size_t matched() const = 0;
};

class Publisher : public Endpoint {
 public:
  // Allocates and fills a new message, and returns the address of its payload.
  virtual const void* prepare(MessageId id) = 0;
  // Whether the prepared message's buffer came from the pool.
  virtual bool reused() const { return false; }
  // Publishes the prepared message. It must not call back into the node.
  virtual void send() = 0;
};

struct Schedule {
  Nanos start = 0;  // a timer's first tick is due at start + phase
  Nanos stop = 0;   // ticks due from here on do nothing
};

// Logs "handled WHAT NUMBER" at the info level, through the stack's own logging.
using Logger = std::function<void(const char* what, std::uint32_t number)>;

// A stack never runs two callbacks of one node at once, so a Node needs no lock.
class Node {
 public:
  Node(NodeRow row, Recorder& recorder);

  const NodeRow& row() const { return row_; }

  // Call once for each of row().publishers, in order.
  void attach(Publisher& publisher) { publishers_.push_back(&publisher); }
  void log_to(Logger logger) { logger_ = std::move(logger); }
  void start(const Schedule& schedule);

  // `due` is the latest point of the timer's schedule that has passed.
  void on_tick(std::size_t callback, Nanos due);
  void on_message(std::size_t subscription, Message message);

 private:
  struct CallbackState {
    std::uint32_t next_sequence = 0;
    Nanos next_due = 0;
    std::optional<Join> join;
  };
  struct Trigger {
    std::size_t callback;
    std::size_t input;
  };
  struct SubscriptionState {
    std::vector<Trigger> triggers;
    bool keeps_latest = false;
    Message latest;
  };

  void log(const char* what, std::uint32_t number) const;
  void trigger(const Trigger& trigger, const Message& message);
  void run(const CallbackRow& callback, std::uint32_t sequence, const Message* causes);

  NodeRow row_;
  Recorder& recorder_;
  Logger logger_;
  Nanos stop_ = 0;
  std::vector<Publisher*> publishers_;
  std::vector<CallbackState> callbacks_;
  std::vector<SubscriptionState> subscriptions_;
};

}  // namespace rosbench
