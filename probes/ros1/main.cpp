// ROS 1 on roscpp. A process is one ROS node, however many of the graph's nodes it holds.
#include <ros/callback_queue.h>
#include <ros/ros.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <deque>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

#include "links.hpp"
#include "rosbench/probe.hpp"
#include "services.hpp"
#include "topics.hpp"
#include "watchdog.hpp"

namespace rosbench {
namespace {

ros::WallDuration duration_of(Nanos time) { return ros::WallDuration().fromNSec(time); }

// Values that differ are joined with '+', as the harness joins those of processes.
void note(Evidence& evidence, const std::string& key, const std::string& value) {
  if (std::string& known = evidence[key]; known.find(value) == std::string::npos) {
    known += (known.empty() ? "" : "+") + value;
  }
}

const char* text_of(bool value) { return value ? "true" : "false"; }

// The period of the timer that drives a client, or 0 if none does.
Nanos pace_of(const NodeRow& node, std::size_t client) {
  for (const CallbackRow& each : node.callbacks) {
    if (each.period_ns > 0 && std::count(each.call.begin(), each.call.end(), client) > 0) {
      return each.period_ns;
    }
  }
  return 0;
}

struct Context {
  explicit Context(const Table& table) {
    if (std::getenv("ROS_MASTER_URI") == nullptr) {  // roscpp would join any master on this host
      throw std::invalid_argument("ROS_MASTER_URI is not set");
    }
    // A process is one node to the master, which shuts down the first of two with one name.
    ros::init(ros::M_string{{"__ns", table.ros_namespace}}, table.nodes.front().name,
              ros::init_options::NoSigintHandler);
    ros::start();
  }
  ~Context() { ros::shutdown(); }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
};

class Ros1Stack : public Stack {
 public:
  explicit Ros1Stack(const Table& table) : table_(table), context_(table) {}

  // A call blocks its thread, so in a shared process a node that calls or serves has its own.
  void add_node(Node& node) override {
    const NodeRow& row = node.row();
    ros::NodeHandle& handle = handles_[row.name];
    const auto native = [](const ServiceRow& each) { return each.carrier == Carrier::kService; };
    if (std::any_of(row.clients.begin(), row.clients.end(), native) ||
        std::any_of(row.servers.begin(), row.servers.end(), native)) {
      has_services_ = true;
      if (table_.nodes.size() > 1) {
        handle.setCallbackQueue(&own_queues_.emplace_back());
      }
    }
  }

  std::unique_ptr<Publisher> advertise(Node& node, const EndpointRow& row) override {
    return make_publisher(handle_of(node), row.topic);
  }

  std::unique_ptr<Endpoint> subscribe(Node& node, std::size_t subscription) override {
    return make_subscription(handle_of(node), node, subscription, table_.tcp_nodelay);
  }

  std::unique_ptr<Endpoint> add_server(Node& node, std::size_t server) override {
    return make_server(handle_of(node), node, server);
  }

  std::unique_ptr<Client> add_client(Node& node, std::size_t client) override {
    Watchdog& watchdog = watchdogs_.emplace_back(node.row().clients[client].timeout_ns);
    auto caller = make_client(handle_of(node), node, client, table_.persistent, watchdog);
    clients_.push_back({caller.get(), &node.row().clients[client], pace_of(node.row(), client)});
    return caller;
  }

  Evidence evidence() const override {
    Evidence evidence;
    note_topics(evidence);
    if (has_services_) {  // even inside a process
      note(evidence, "transport", "tcp");
    }
    note_clients(evidence);
    return evidence;
  }

  // roscpp has no way to set a timer's phase, but a new period applies only after the next tick.
  void add_timer(Node& node, std::size_t callback, Nanos first_due) override {
    const auto tick = [&node, callback](const ros::SteadyTimerEvent& event) {
      node.on_tick(callback, static_cast<Nanos>(event.current_expected.toNSec()));
    };
    const ros::WallDuration delay = duration_of(std::max<Nanos>(first_due - now(), 1));
    timers_.push_back(handle_of(node).createSteadyTimer(delay, tick));
    timers_.back().setPeriod(duration_of(node.row().callbacks[callback].period_ns), false);
  }

  void spin() override {
    std::vector<std::thread> threads;
    for (ros::CallbackQueue& queue : own_queues_) {
      threads.emplace_back([this, &queue] { serve(queue); });
    }
    serve(*ros::getGlobalCallbackQueue());
    for (std::thread& each : threads) {
      each.join();
    }
  }

  void spin_now(Spin /*how*/) override { ros::spinOnce(); }

  // It waits for nothing, so a callback may call it.
  void stop() override {
    stopped_ = true;
    for (Watchdog& each : watchdogs_) {
      each.cancel();
    }
    ros::getGlobalCallbackQueue()->disable();
    for (ros::CallbackQueue& each : own_queues_) {
      each.disable();
    }
  }

 private:
  struct ClientEntry {
    const Caller* caller;
    const ServiceRow* row;
    Nanos pace;
  };

  ros::NodeHandle& handle_of(const Node& node) { return handles_.at(node.row().name); }

  // The loop of ros::spin(), which itself ends only when the whole node shuts down.
  void serve(ros::CallbackQueue& queue) const {
    try {
      while (!stopped_) {
        queue.callAvailable(ros::WallDuration(0.1));
      }
    } catch (const std::exception& error) {
      fail(error);
    }
  }

  void note_topics(Evidence& evidence) const {
    for (const NodeRow& node : table_.nodes) {
      for (const EndpointRow& publisher : node.publishers) {
        for (const TopicLink& link : links_of(publisher.topic)) {
          note(evidence, "transport", link.tcp ? "tcp" : "in-process");
          if (link.tcp) {
            note(evidence, "tcp_nodelay", text_of(link.nodelay));
          }
        }
      }
    }
  }

  // Look-ups are timed for one default client, and only ahead of the spin, since they take a while.
  void note_clients(Evidence& evidence) const {
    for (const auto& [caller, row, pace] : clients_) {
      if (!caller->is_valid()) {
        continue;
      }
      note(evidence, "persistent", text_of(caller->is_persistent()));
      if (!caller->is_persistent() && pace > 0 && !stopped_ && evidence.count("lookup_us") == 0) {
        const auto time = static_cast<double>(time_lookups(row->topic, pace));
        evidence["lookup_us"] = std::to_string(time / 1000);
      }
    }
  }

  const Table& table_;
  Context context_;
  std::deque<ros::CallbackQueue> own_queues_;
  std::map<std::string, ros::NodeHandle> handles_;
  std::deque<Watchdog> watchdogs_;
  std::vector<ClientEntry> clients_;
  std::vector<ros::SteadyTimer> timers_;
  bool has_services_ = false;
  std::atomic<bool> stopped_{false};
};

}  // namespace
}  // namespace rosbench

int main(int argc, char** argv) {
  return rosbench::probe_main(
      argc, argv, {"ros1", {"per-node", "single"}, {}, rosbench::type_names()},
      [](const auto& table) { return std::make_unique<rosbench::Ros1Stack>(table); });
}
