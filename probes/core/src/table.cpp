#include "rosbench/table.hpp"

#include <istream>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace rosbench {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TopicRow, name, type, bytes, width, height, depth, reliable,
                                   local)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EndpointRow, id, topic, peers)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CallbackRow, id, period_ns, phase_ns, work_ns, inherit_sequence,
                                   triggers, latest, publish)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(NodeRow, name, publishers, subscriptions, callbacks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Table, ros_namespace, executor, threads, intra_process, nodes)

namespace {

void check_indices(const NodeRow& node, const char* field, const std::vector<std::size_t>& indices,
                   std::size_t count) {
  for (const std::size_t index : indices) {
    if (index >= count) {
      throw std::out_of_range("node " + node.name + ": " + field + " names endpoint " +
                              std::to_string(index) + " of " + std::to_string(count));
    }
  }
}

}  // namespace

Table read_table(std::istream& json) {
  auto table = nlohmann::json::parse(json).get<Table>();
  for (const NodeRow& node : table.nodes) {
    for (const CallbackRow& callback : node.callbacks) {
      check_indices(node, "triggers", callback.triggers, node.subscriptions.size());
      check_indices(node, "latest", callback.latest, node.subscriptions.size());
      check_indices(node, "publish", callback.publish, node.publishers.size());
    }
  }
  return table;
}

}  // namespace rosbench
