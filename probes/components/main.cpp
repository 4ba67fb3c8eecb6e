// A container for the user's rclcpp components. docs/probe-contract.md describes its table.
#include <class_loader/class_loader.hpp>
#include <cstdio>
#include <deque>
#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>
#include <rclcpp_components/node_factory.hpp>
#include <stdexcept>

#include "../rclcpp/executors.hpp"
#include "rosbench/probe.hpp"

namespace rosbench {
namespace {

using Json = nlohmann::json;

class Component {
 public:
  Component(const Json& row, bool intra_process) : loader_(row.at("library").get<std::string>()) {
    const auto plugin = row.at("plugin").get<std::string>();
    const auto wrapped = "rclcpp_components::NodeFactoryTemplate<" + plugin + ">";
    factory_ = loader_.createInstance<rclcpp_components::NodeFactory>(
        loader_.isClassAvailable<rclcpp_components::NodeFactory>(wrapped) ? wrapped : plugin);
    instance_ = factory_->create_node_instance(
        rclcpp::NodeOptions()
            .use_global_arguments(false)
            .arguments(row.at("arguments").get<std::vector<std::string>>())
            .use_intra_process_comms(intra_process));
  }

  rclcpp::node_interfaces::NodeBaseInterface::SharedPtr node() {
    return instance_.get_node_base_interface();
  }

 private:
  class_loader::ClassLoader loader_;  // first, so that its code outlives the other two
  std::shared_ptr<rclcpp_components::NodeFactory> factory_;
  rclcpp_components::NodeInstanceWrapper instance_;
};

// A component may overrule the options that it is given, so the node itself is asked.
Json evidence_of(std::deque<Component>& components, rclcpp::Executor& executor) {
  Json evidence = executor_evidence(executor);
  std::size_t intra_process = 0;
  for (Component& each : components) {
    intra_process += each.node()->get_use_intra_process_default() ? 1 : 0;
  }
  evidence["components"] = components.size();
  evidence["intra_process_components"] = intra_process;
  return evidence;
}

void contain(const Json& table) {
  Table choice;
  table.at("executor").get_to(choice.executor);
  table.at("threads").get_to(choice.threads);
  std::deque<Component> components;
  const auto executor = make_executor(choice);
  for (const Json& row : table.at("components")) {
    executor->add_node(components.emplace_back(row, table.at("intra_process").get<bool>()).node());
  }
  const auto path = table.at("evidence").get<std::string>();
  if (!(std::ofstream(path + ".part") << evidence_of(components, *executor) << std::flush) ||
      std::rename((path + ".part").c_str(), path.c_str()) != 0) {
    throw std::runtime_error("cannot write " + path);
  }
  executor->spin();
}

}  // namespace
}  // namespace rosbench

int main(int argc, char** argv) {
  using rosbench::Json;
  if (argc != 2) {
    std::cerr << "usage: " << argv[0] << " --describe | TABLE\n";
    return 2;
  }
  try {
    if (std::string(argv[1]) == "--describe") {
      rosbench::describe({"components", {"per-node", "single"}, rosbench::executor_names(), {}});
      return 0;
    }
    rclcpp::init(0, nullptr);
    rosbench::contain(Json::parse(std::ifstream(argv[1])));
    rclcpp::shutdown();
  } catch (const std::exception& error) {
    rosbench::fail(error);
  }
  return 0;
}
