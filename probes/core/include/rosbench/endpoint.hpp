// What a stack hands to the interpreter: the ends of topics and of services.
#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <stdexcept>
#include <string>

#include "rosbench/clock.hpp"
#include "rosbench/message.hpp"

namespace rosbench {

using Evidence = std::map<std::string, std::string>;

// Polls the middleware for the last QoS policy that was incompatible. Empty if none is reported.
using QosWatch = std::function<std::string()>;

// A publisher, subscription, client or server.
class Endpoint {
 public:
  virtual ~Endpoint() = default;
  virtual std::size_t matched() const = 0;
  virtual Evidence evidence() const { return {}; }
  // The endpoint outlives the result.
  virtual QosWatch watch_qos() const {
    throw std::invalid_argument(
        "barred: this endpoint has no middleware to report incompatible QoS");
  }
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

// It waits for no peer. Its clients wait for it.
class Server : public Endpoint {
 public:
  std::size_t matched() const override { return 0; }
};

// It prepares and sends requests. If its library's calls block, send() may report the reply.
class Client : public Publisher {
 public:
  // Forgets the calls that have waited longer than `age`, and returns their number.
  virtual std::size_t prune(Nanos /*age*/) { return 0; }
};

}  // namespace rosbench
