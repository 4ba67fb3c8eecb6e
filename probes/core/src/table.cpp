#include "rosbench/table.hpp"

#include <algorithm>
#include <array>
#include <istream>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace rosbench {

namespace {

constexpr std::array kSpins{"blocking", "polling", "once", "some", "all"};
constexpr std::array kCarriers{"topics", "service", "action"};
constexpr std::array kExits{"", "start", "message", "reply", "lifecycle"};

template <typename Enum, typename Names>
Enum named(const nlohmann::json& json, const Names& names) {
  const auto found = std::find(names.begin(), names.end(), json.get<std::string>());
  if (found == names.end()) {
    throw std::invalid_argument("unknown choice " + json.dump());
  }
  return static_cast<Enum>(found - names.begin());
}

// The library's own errors do not say which field was at fault. Nested calls add up to a path.
template <typename T>
void read_field(const nlohmann::json& object, const char* name, T& field) {
  const nlohmann::json& value = object.at(name);
  try {
    if (std::is_unsigned_v<T> && value.is_number() && value < 0) {
      throw std::out_of_range("must not be negative");
    }
    value.get_to(field);
  } catch (const std::exception& error) {
    throw std::invalid_argument(std::string(name) + ": " + error.what());
  }
}

void check_indices(const NodeRow& node, const char* field, const std::vector<std::size_t>& indices,
                   std::size_t count) {
  for (const std::size_t index : indices) {
    if (index >= count) {
      throw std::out_of_range("node " + node.name + ": " + field + " names endpoint " +
                              std::to_string(index) + " of " + std::to_string(count));
    }
  }
}

void check_service(const NodeRow& node, const ServiceRow& row) {
  if (row.carrier == Carrier::kTopics) {
    check_indices(node, "publisher", {row.publisher}, node.publishers.size());
    check_indices(node, "subscription", {row.subscription}, node.subscriptions.size());
  }
}

}  // namespace

const char* name_of(Spin spin) { return kSpins.at(static_cast<std::size_t>(spin)); }

void from_json(const nlohmann::json& json, Spin& spin) { spin = named<Spin>(json, kSpins); }

void from_json(const nlohmann::json& json, Exit& exit) { exit = named<Exit>(json, kExits); }

void from_json(const nlohmann::json& json, Carrier& carrier) {
  carrier = named<Carrier>(json, kCarriers);
}

void from_json(const nlohmann::json& json, TopicRow& row) {
  read_field(json, "name", row.name);
  read_field(json, "type", row.type);
  read_field(json, "bytes", row.bytes);
  read_field(json, "width", row.width);
  read_field(json, "height", row.height);
  read_field(json, "depth", row.depth);
  read_field(json, "reliable", row.reliable);
  read_field(json, "keep_all", row.keep_all);
  read_field(json, "transient_local", row.transient_local);
  read_field(json, "manual_liveliness", row.manual_liveliness);
  read_field(json, "real_stamps", row.real_stamps);
  read_field(json, "local", row.local);
  read_field(json, "pooled", row.pooled);
  read_field(json, "verify", row.verify);
  if (row.depth == 0) {
    throw std::out_of_range("depth: must be at least 1");
  }
  if (row.verify && row.type != "sensor_msgs/Image" && row.type != "sensor_msgs/Imu") {
    throw std::invalid_argument("verify: " + row.type + " has no pattern");
  }
}

void from_json(const nlohmann::json& json, EndpointRow& row) {
  read_field(json, "id", row.id);
  read_field(json, "topic", row.topic);
  read_field(json, "peers", row.peers);
  read_field(json, "barred", row.barred);
}

void from_json(const nlohmann::json& json, ServiceRow& row) {
  read_field(json, "id", row.id);
  read_field(json, "topic", row.topic);
  read_field(json, "peers", row.peers);
  read_field(json, "carrier", row.carrier);
  read_field(json, "timeout_ns", row.timeout_ns);
  read_field(json, "callback", row.callback);
  read_field(json, "publisher", row.publisher);
  read_field(json, "subscription", row.subscription);
}

void from_json(const nlohmann::json& json, CallbackRow& row) {
  read_field(json, "id", row.id);
  read_field(json, "period_ns", row.period_ns);
  read_field(json, "phase_ns", row.phase_ns);
  read_field(json, "work_ns", row.work_ns);
  read_field(json, "inherit_sequence", row.inherit_sequence);
  read_field(json, "triggers", row.triggers);
  read_field(json, "latest", row.latest);
  read_field(json, "publish", row.publish);
  read_field(json, "call", row.call);
  read_field(json, "control", row.control);
  read_field(json, "garbage_bytes", row.garbage_bytes);
  read_field(json, "leak_bytes", row.leak_bytes);
  if (row.control && row.period_ns <= 0) {
    throw std::invalid_argument("control: needs a timer");
  }
}

void from_json(const nlohmann::json& json, NodeRow& row) {
  read_field(json, "name", row.name);
  read_field(json, "publishers", row.publishers);
  read_field(json, "subscriptions", row.subscriptions);
  read_field(json, "callbacks", row.callbacks);
  read_field(json, "clients", row.clients);
  read_field(json, "servers", row.servers);
  read_field(json, "time_at_start_ns", row.time_at_start_ns);
}

void from_json(const nlohmann::json& json, Table& table) {
  read_field(json, "ros_namespace", table.ros_namespace);
  read_field(json, "executor", table.executor);
  read_field(json, "threads", table.threads);
  read_field(json, "intra_process", table.intra_process);
  read_field(json, "timer_slack_ns", table.timer_slack_ns);
  read_field(json, "lock_memory", table.lock_memory);
  read_field(json, "allocation", table.allocation);
  read_field(json, "log_per_callback", table.log_per_callback);
  read_field(json, "spin", table.spin);
  read_field(json, "spin_period_ns", table.spin_period_ns);
  read_field(json, "tcp_nodelay", table.tcp_nodelay);
  read_field(json, "persistent", table.persistent);
  read_field(json, "exit_on", table.exit_on);
  read_field(json, "tape", table.tape);
  read_field(json, "nodes", table.nodes);
}

Table read_table(std::istream& json) {
  auto table = nlohmann::json::parse(json).get<Table>();
  for (const NodeRow& node : table.nodes) {
    for (const CallbackRow& callback : node.callbacks) {
      check_indices(node, "triggers", callback.triggers, node.subscriptions.size());
      check_indices(node, "latest", callback.latest, node.subscriptions.size());
      check_indices(node, "publish", callback.publish, node.publishers.size());
      check_indices(node, "call", callback.call, node.clients.size());
    }
    for (const ServiceRow& client : node.clients) {
      check_service(node, client);
    }
    for (const ServiceRow& server : node.servers) {
      check_service(node, server);
      check_indices(node, "callback", {server.callback}, node.callbacks.size());
    }
  }
  return table;
}

}  // namespace rosbench
