// One process's share of a graph, as the harness compiles it. Every field is always present.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

#include "rosbench/clock.hpp"

namespace rosbench {

struct TopicRow {
  std::string name;
  std::string type;
  std::size_t bytes = 0;
  std::uint32_t width = 0;
  std::uint32_t height = 0;
  std::size_t depth = 1;
  bool reliable = true;
  bool keep_all = false;
  bool transient_local = false;
  bool manual_liveliness = false;
  // Nodes of the user's read it, so an id is a time, and a type with no stamp has none.
  bool real_stamps = false;
  bool local = false;   // every endpoint of the topic is in this process
  bool pooled = false;  // subscribers hand its buffers back for reuse
  bool verify = false;  // publishers write a pattern, and subscribers check it

  // The most messages that wait for a reader. 0 is no limit.
  std::size_t backlog() const { return keep_all ? 0 : depth; }
  // Whether it gives the user's nodes their simulated time.
  bool is_clock() const { return real_stamps && type == "rosgraph_msgs/Clock"; }
};

// A publisher or a subscription.
struct EndpointRow {
  std::uint32_t id = 0;  // unique among the graph's endpoints of its kind
  TopicRow topic;
  std::size_t peers = 0;   // endpoints of the other kind that must match
  std::size_t barred = 0;  // and those that cannot, because their QoS is incompatible
};

// What takes a request to its server and brings the reply back.
enum class Carrier { kTopics, kService, kAction };

// A client or a server.
struct ServiceRow {
  std::uint32_t id = 0;   // unique among the graph's endpoints of its kind
  TopicRow topic;         // the service's name, type, size and QoS
  std::size_t peers = 0;  // a client's: the servers that must match
  Carrier carrier = Carrier::kService;
  Nanos timeout_ns = 0;
  std::size_t callback = 0;      // a server's: an index into NodeRow::callbacks
  std::size_t publisher = 0;     // if topics carry it: an index into NodeRow::publishers
  std::size_t subscription = 0;  // and one into NodeRow::subscriptions
};

struct CallbackRow {
  std::uint32_t id = 0;
  Nanos period_ns = 0;  // 0 for a callback that messages or requests trigger
  Nanos phase_ns = 0;
  Nanos work_ns = 0;
  bool inherit_sequence = false;      // outputs carry the trigger's sequence; a join's always do
  std::vector<std::size_t> triggers;  // indices into NodeRow::subscriptions
  std::vector<std::size_t> latest;    // indices into NodeRow::subscriptions
  std::vector<std::size_t> publish;   // indices into NodeRow::publishers
  std::vector<std::size_t> call;      // indices into NodeRow::clients
  bool control = false;               // a timer's: each run is one step of a control loop
  std::size_t garbage_bytes = 0;
  std::size_t leak_bytes = 0;
};

struct NodeRow {
  std::string name;
  std::vector<EndpointRow> publishers;
  std::vector<EndpointRow> subscriptions;
  std::vector<CallbackRow> callbacks;
  std::vector<ServiceRow> clients;
  std::vector<ServiceRow> servers;
  Nanos time_at_start_ns = 0;  // real stamps count on from this; 0 makes them the time of day
};

// The last three are one call of the library's spin_once, spin_some or spin_all a period.
enum class Spin { kBlocking, kPolling, kOnce, kSome, kAll };

const char* name_of(Spin spin);

// Where a process that was started with --once ends.
enum class Exit { kNever, kStart, kMessage, kReply, kLifecycle };

struct Table {
  std::string ros_namespace;
  std::string executor;
  std::size_t threads = 0;  // 0 leaves the choice to the executor
  bool intra_process = false;
  Nanos timer_slack_ns = 0;  // 0 keeps the kernel's default
  bool lock_memory = false;
  std::string allocation;  // heap, preallocated or loaned
  bool log_per_callback = false;
  Spin spin = Spin::kBlocking;  // any other only in a process of one node, which has no timer
  Nanos spin_period_ns = 0;
  bool tcp_nodelay = false;  // ROS 1's subscribers ask for it
  bool persistent = false;   // ROS 1's clients keep their connections
  Exit exit_on = Exit::kNever;
  std::string tape;  // a file that its one node plays, on the rcl stack
  std::vector<NodeRow> nodes;
};

// Throws std::exception, naming the field, when the JSON is not a table.
Table read_table(std::istream& json);

}  // namespace rosbench
