#include "rcl_stack.hpp"

#include <rcutils/logging_macros.h>
#include <rmw/rmw.h>

#include <thread>

#include "endpoints.hpp"
#include "event_loop.hpp"
#include "wait_set_loop.hpp"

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

rcl_ret_t init_clock(rcl_clock_t* clock) {
  rcl_allocator_t allocator = rcl_get_default_allocator();
  return rcl_steady_clock_init(clock, &allocator);
}

std::vector<std::string> executor_names() {
  std::vector<std::string> names{"single-threaded", "thread-per-node"};
  for (const auto& [name, mode] : event_queue_modes()) {
    names.push_back(name);
  }
  return names;
}

}  // namespace

Description RclStack::description() {
  return {
      "rcl", {"per-node", "single"}, executor_names(), names_of<StandardTypes>(), OwnType::examine};
}

RclStack::RclStack(const Table& table)
    : table_(table),
      thread_per_node_(table.executor == "thread-per-node"),
      context_("starting rcl", rcl_get_zero_initialized_context(), init_context, fini_context),
      clock_("creating a clock", {}, init_clock, rcl_steady_clock_fini) {}

void RclStack::add_node(Node& node) {
  if (thread_per_node_ || loops_.empty()) {
    loops_.push_back(make_loop());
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
  homes_.emplace(&node, Home{*handle.get(), *loops_.back(), *clock_.get()});
}

std::unique_ptr<Publisher> RclStack::advertise(Node& node, const EndpointRow& row) {
  const TopicRow& topic = row.topic;
  if (by_pointer(topic)) {
    return make_typed<Publisher, LocalPublisher>(topic.type, local_[topic.name], topic);
  }
  return make_typed<Publisher, MiddlewarePublisher>(topic.type, home_of(node).ros_node, topic);
}

std::unique_ptr<Endpoint> RclStack::subscribe(Node& node, std::size_t subscription) {
  const TopicRow& topic = node.row().subscriptions[subscription].topic;
  const Home& home = home_of(node);
  if (by_pointer(topic)) {
    home.loop.add(inboxes_.emplace_back(node, subscription));
    return std::make_unique<LocalSubscription>(local_[topic.name], inboxes_.back());
  }
  return make_typed<Endpoint, MiddlewareReader>(topic.type, home, node, subscription);
}

// To the console only: this stack sets up neither /rosout nor a log file.
Logger RclStack::logger(Node& node) {
  return [name = node.row().name](const char* what, std::uint32_t number) {
    RCUTILS_LOG_INFO_NAMED(name.c_str(), "handled %s %u", what, number);
  };
}

Evidence RclStack::evidence() const {
  if (const auto* events = dynamic_cast<const EventLoop*>(loops_.at(0).get())) {
    return {{"rmw", rmw_get_implementation_identifier()}, {"executor", name_of(events->mode())}};
  }
  return {{"rmw", rmw_get_implementation_identifier()},
          {"executor", thread_per_node_ ? "thread-per-node" : "single-threaded"},
          {"wait_sets", std::to_string(loops_.size())}};
}

void RclStack::add_timer(Node& node, std::size_t callback, Nanos first_due) {
  Timer& timer = timers_.emplace_back(clock_.get(), context_.get(), node, callback);
  align(*timer.handle.get(), first_due);
  home_of(node).loop.add(timer);
}

// An exception on any of the threads ends the process, with its text on stderr.
void RclStack::spin() {
  std::vector<std::thread> threads;
  for (std::size_t index = 1; index < loops_.size(); ++index) {
    threads.emplace_back(&Loop::spin, loops_[index].get());
  }
  try {
    loops_.at(0)->spin();
  } catch (const std::exception& error) {
    fail(error);
  }
  for (std::thread& thread : threads) {
    thread.join();
  }
}

void RclStack::stop() {
  for (const auto& loop : loops_) {
    loop->stop();
  }
}

std::unique_ptr<Loop> RclStack::make_loop() {
  if (event_queue_modes().count(table_.executor) > 0) {
    return std::make_unique<EventLoop>(context_.get(), event_queue_modes().at(table_.executor));
  }
  if (!thread_per_node_ && table_.executor != "single-threaded") {
    throw std::invalid_argument("rcl has no executor " + table_.executor);
  }
  return std::make_unique<WaitSetLoop>(context_.get());
}

}  // namespace rosbench
