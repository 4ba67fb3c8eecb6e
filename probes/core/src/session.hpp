// One process's nodes on one stack, from creating their endpoints to starting their timers.
#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "rosbench/probe.hpp"

namespace rosbench {

class Session {
 public:
  // The table and the recorder outlive the session.
  Session(const Table& table, Recorder& recorder, const StackFactory& factory);

  Stack& stack() { return *stack_; }
  std::deque<Node>& nodes() { return nodes_; }

  // A line for each endpoint that lacks a peer, or the report of a barred one.
  std::vector<std::string> unmatched();
  Evidence evidence() const;
  void start(const Schedule& schedule);

 private:
  struct Link {
    std::string label;
    std::size_t peers;
    std::unique_ptr<Endpoint> endpoint;
  };

  // An endpoint that has peers of incompatible QoS.
  struct Clash {
    std::string label;
    std::string key;  // in the evidence
    QosWatch watch;
    std::string policy;
  };

  void link(const std::string& label, const std::string& key, const EndpointRow& row,
            std::unique_ptr<Endpoint> endpoint);
  void connect_topics(Node& node);
  void connect_services(Node& node);

  const Table& table_;
  std::deque<Node> nodes_;
  std::unique_ptr<Stack> stack_;
  std::vector<Link> links_;
  std::vector<Clash> clashes_;
};

}  // namespace rosbench
