#include "rosbench/probe.hpp"

#include <sys/prctl.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <iostream>
#include <thread>

#include "channel.hpp"

namespace rosbench {

namespace {

constexpr int kContract = 1;
constexpr std::chrono::milliseconds kPollInterval{5};

struct Link {
  std::string label;
  std::size_t peers;
  std::unique_ptr<Endpoint> endpoint;
};

std::vector<Link> connect(const Table& table, std::deque<Node>& nodes, Stack& stack) {
  std::vector<Link> links;
  for (Node& node : nodes) {
    const NodeRow& row = node.row();
    stack.add_node(node);
    if (table.log_per_callback) {
      node.log_to(stack.logger(node));
    }
    for (const EndpointRow& each : row.publishers) {
      auto publisher = stack.advertise(node, each);
      node.attach(*publisher);
      links.push_back(
          {row.name + "'s publisher of " + each.topic.name, each.peers, std::move(publisher)});
    }
    for (std::size_t index = 0; index < row.subscriptions.size(); ++index) {
      const EndpointRow& each = row.subscriptions[index];
      links.push_back({row.name + "'s subscription to " + each.topic.name, each.peers,
                       stack.subscribe(node, index)});
    }
  }
  return links;
}

void await_matches(const std::vector<Link>& links, const Channel& channel) {
  for (std::vector<std::string> reported;; std::this_thread::sleep_for(kPollInterval)) {
    std::vector<std::string> unmatched;
    for (const Link& link : links) {
      if (const std::size_t matched = link.endpoint->matched(); matched < link.peers) {
        unmatched.push_back(link.label + " (" + std::to_string(matched) + " of " +
                            std::to_string(link.peers) + " matched)");
      }
    }
    if (unmatched.empty()) {
      return;
    }
    if (unmatched != reported) {
      channel.send({{"event", "waiting"}, {"unmatched", unmatched}});
      reported = unmatched;
    }
  }
}

void start_timers(std::deque<Node>& nodes, Stack& stack, const Schedule& schedule) {
  for (Node& node : nodes) {
    node.start(schedule);
    for (std::size_t index = 0; index < node.row().callbacks.size(); ++index) {
      if (const CallbackRow& callback = node.row().callbacks[index]; callback.period_ns > 0) {
        stack.add_timer(node, index, schedule.start + callback.phase_ns);
      }
    }
  }
}

void spin_until_stopped(Stack& stack, const Channel& channel) {
  std::atomic<bool> spinning{true};
  std::thread listener([&] {
    try {
      channel.expect("stop");
      for (; spinning; std::this_thread::sleep_for(kPollInterval)) {
        stack.stop();
      }
    } catch (const std::exception& error) {
      fail(error);
    }
  });
  try {
    stack.spin();
  } catch (const std::exception& error) {
    fail(error);
  }
  spinning = false;
  listener.join();
}

void run(const std::string& table_path, const Channel& channel, int records_fd,
         const StackFactory& factory) {
  std::ifstream file(table_path);
  if (!file) {
    throw std::runtime_error("cannot read " + table_path);
  }
  const Table table = read_table(file);
  if (table.timer_slack_ns > 0) {  // before any thread is made, so that all inherit it
    prctl(PR_SET_TIMERSLACK, table.timer_slack_ns);
  }
  Recorder recorder(records_fd);
  std::deque<Node> nodes;
  for (const NodeRow& row : table.nodes) {
    nodes.emplace_back(row, recorder);
  }
  const auto stack = factory(table);
  const auto links = connect(table, nodes, *stack);
  await_matches(links, channel);
  auto evidence = stack->evidence();
  evidence["timer_slack_us"] = std::to_string(prctl(PR_GET_TIMERSLACK) / 1000);
  channel.send({{"event", "ready"}, {"evidence", evidence}});

  const auto start = channel.expect("start");
  start_timers(nodes, *stack,
               {start.at("start_ns").get<Nanos>(), start.at("stop_ns").get<Nanos>()});
  spin_until_stopped(*stack, channel);
  channel.send({{"event", "done"}});
}

}  // namespace

void fail(const std::exception& error) {
  std::cerr << "probe: " << error.what() << std::endl;
  std::_Exit(EXIT_FAILURE);
}

int probe_main(int argc, char** argv, const Description& description, const StackFactory& factory) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments == std::vector<std::string>{"--describe"}) {
      std::cout << nlohmann::json{{"contract", kContract},
                                  {"stack", description.stack},
                                  {"layouts", description.layouts},
                                  {"executors", description.executors},
                                  {"types", description.types}}
                << '\n';
    } else if (arguments.size() == 3) {
      run(arguments[0], Channel(std::stoi(arguments[1])), std::stoi(arguments[2]), factory);
    } else {
      std::cerr << "usage: " << argv[0] << " --describe | TABLE CONTROL_FD RECORDS_FD\n";
      return 2;
    }
  } catch (const std::exception& error) {
    fail(error);
  }
  return EXIT_SUCCESS;
}

}  // namespace rosbench
