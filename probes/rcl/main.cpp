// The rcl stack: ROS 2's C layer with plain wait-set loops, and no rclcpp.
#include <rcl/rcl.h>
#include <rmw/rmw.h>

#include <deque>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "endpoints.hpp"
#include "handle.hpp"
#include "loop.hpp"
#include "rosbench/probe.hpp"

namespace rosbench {
namespace {

rcl_ret_t init_context(rcl_context_t* context) {
  Handle<rcl_init_options_t> options(
      "creating init options", rcl_get_zero_initialized_init_options(),
      [](auto* options) { return rcl_init_options_init(options, rcl_get_default_allocator()); },
      rcl_init_options_fini);
  return rcl_init(0, nullptr, options.get(), context);
}

rcl_ret_t fini_context(rcl_context_t* context) {
  const rcl_ret_t result = rcl_shutdown(context);
  return result == RCL_RET_OK ? rcl_context_fini(context) : result;
}

class RclStack : public Stack {
 public:
  explicit RclStack(const Table& table)
      : table_(table),
        thread_per_node_(table.executor == "thread-per-node"),
        context_("starting rcl", rcl_get_zero_initialized_context(), init_context, fini_context) {
    if (!thread_per_node_ && table.executor != "single-threaded") {
      throw std::invalid_argument("rcl has no executor " + table.executor);
    }
  }

  void add_node(Node& node) override {
    if (thread_per_node_ || loops_.empty()) {
      loops_.emplace_back(context_.get());
    }
    auto& handle = nodes_.emplace_back(
        "creating a node", rcl_get_zero_initialized_node(),
        [&](auto* ros_node) {
          auto options = rcl_node_get_default_options();
          options.enable_rosout = false;
          return rcl_node_init(ros_node, node.row().name.c_str(), table_.ros_namespace.c_str(),
                               context_.get(), &options);
        },
        rcl_node_fini);
    homes_[&node] = {handle.get(), &loops_.back()};
  }

  std::unique_ptr<Publisher> advertise(Node& node, const EndpointRow& row) override {
    const TopicRow& topic = row.topic;
    if (by_pointer(topic)) {
      return make_typed<Publisher, LocalPublisher>(topic.type, local_[topic.name], topic);
    }
    return make_typed<Publisher, MiddlewarePublisher>(topic.type, *homes_.at(&node).node, topic);
  }

  std::unique_ptr<Endpoint> subscribe(Node& node, std::size_t subscription) override {
    const TopicRow& topic = node.row().subscriptions[subscription].topic;
    const Home& home = homes_.at(&node);
    if (by_pointer(topic)) {
      return std::make_unique<LocalSubscription>(local_[topic.name],
                                                 home.loop->add_inbox(node, subscription));
    }
    auto reader = make_typed<Reader, MiddlewareReader>(topic.type, *home.node, node, subscription);
    home.loop->add(*reader);
    return reader;
  }

  std::map<std::string, std::string> evidence() const override {
    return {{"rmw", rmw_get_implementation_identifier()},
            {"executor", thread_per_node_ ? "thread-per-node" : "single-threaded"},
            {"wait_sets", std::to_string(loops_.size())}};
  }

  void add_timer(Node& node, std::size_t callback, Nanos first_due) override {
    homes_.at(&node).loop->add_timer(node, callback, first_due);
  }

  // An exception on any of the threads ends the process, with its text on stderr.
  void spin() override {
    std::vector<std::thread> threads;
    for (std::size_t index = 1; index < loops_.size(); ++index) {
      threads.emplace_back(&Loop::spin, &loops_[index]);
    }
    try {
      loops_.at(0).spin();
    } catch (const std::exception& error) {
      fail(error);
    }
    for (std::thread& thread : threads) {
      thread.join();
    }
  }

  void stop() override {
    for (Loop& loop : loops_) {
      loop.stop();
    }
  }

 private:
  struct Home {
    rcl_node_t* node;
    Loop* loop;
  };

  bool by_pointer(const TopicRow& topic) const { return table_.intra_process && topic.local; }

  const Table& table_;
  bool thread_per_node_;
  Handle<rcl_context_t> context_;
  std::deque<Handle<rcl_node_t>> nodes_;
  std::deque<Loop> loops_;
  std::map<const Node*, Home> homes_;
  std::map<std::string, LocalTopic> local_;
};

}  // namespace
}  // namespace rosbench

int main(int argc, char** argv) {
  return rosbench::probe_main(
      argc, argv,
      {"rcl",
       {"per-node", "single"},
       {"single-threaded", "thread-per-node"},
       rosbench::type_names()},
      [](auto& table) { return std::make_unique<rosbench::RclStack>(table); });
}
