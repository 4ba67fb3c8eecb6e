#include "rosbench/once.hpp"

#include <atomic>
#include <chrono>
#include <fstream>
#include <future>
#include <limits>
#include <nlohmann/json.hpp>
#include <thread>

#include "session.hpp"

namespace rosbench {

namespace {

constexpr std::chrono::milliseconds kPollInterval{1};

// The clock's microseconds outrun any timer, so an earlier process's calls have lower numbers.
// The number has to fit the nanoseconds of a header's stamp.
std::uint32_t first_call_number() {
  return static_cast<std::uint32_t>(now() / 1000 % (kNanosPerSecond / 2));
}

// The first message, or the first reply to a call of this process. It outlives the session.
class FirstArrival {
 public:
  explicit FirstArrival(Kind kind) : kind_(kind) {}

  void watch(Node& node) {
    node.number_calls_from(first_call_);
    node.watch([this](Kind kind, MessageId id) {
      if (kind == kind_ && !is_stale(id) && !arrived_.exchange(true)) {
        promise_.set_value(now());
      }
    });
  }

  // Returns when it came.
  Nanos spin_until_then(Stack& stack) {
    const std::shared_future<Nanos> arrival = promise_.get_future();
    std::promise<void> returned;
    std::thread stopper([&stack, arrival, spun = returned.get_future()] {
      try {
        arrival.wait();
        do {
          stack.stop();
        } while (spun.wait_for(kPollInterval) == std::future_status::timeout);
      } catch (const std::exception& error) {
        fail(error);
      }
    });
    try {
      stack.spin();
      if (!arrived_) {
        throw std::runtime_error("the spin ended before anything arrived");
      }
    } catch (const std::exception& error) {
      fail(error);
    }
    returned.set_value();
    stopper.join();
    return arrival.get();
  }

 private:
  // Where topics carry a service, a reply to the previous process can reach this one.
  bool is_stale(MessageId id) const {
    const std::uint32_t count = sequence_of(id) - first_call_;
    return kind_ == Kind::kReply && count > (now() - made_) / 1000;
  }

  Kind kind_;
  Nanos made_ = now();
  std::uint32_t first_call_ = first_call_number();
  std::atomic<bool> arrived_{false};
  std::promise<Nanos> promise_;
};

void remove_phases(Table& table) {
  for (NodeRow& node : table.nodes) {
    for (CallbackRow& callback : node.callbacks) {
      callback.phase_ns = 0;
    }
  }
}

}  // namespace

Stamps live_once(Table table, const StackFactory& factory) {
  if (table.exit_on == Exit::kNever || table.exit_on == Exit::kLifecycle) {
    throw std::invalid_argument("exit_on: must be start, message or reply");
  }
  remove_phases(table);
  Recorder recorder;
  FirstArrival arrival(table.exit_on == Exit::kReply ? Kind::kReply : Kind::kReceive);
  Session session(table, recorder, factory);
  Stamps stamps;
  stamps.created_ns = stamps.event_ns = now();
  for (Node& node : session.nodes()) {
    arrival.watch(node);
  }
  if (table.exit_on == Exit::kReply) {
    while (!session.unmatched().empty()) {
      std::this_thread::sleep_for(kPollInterval);
    }
    session.start({now(), std::numeric_limits<Nanos>::max()});
  }
  if (table.exit_on != Exit::kStart) {
    stamps.event_ns = arrival.spin_until_then(session.stack());
  }
  stamps.evidence = session.evidence();
  return stamps;
}

void append(const Stamps& stamps, const std::string& path) {
  nlohmann::json line{{"began_ns", stamps.began_ns},
                      {"created_ns", stamps.created_ns},
                      {"event_ns", stamps.event_ns},
                      {"ended_ns", stamps.ended_ns},
                      {"evidence", stamps.evidence}};
  if (!stamps.transitions_ns.empty()) {
    line["transitions_ns"] = stamps.transitions_ns;
  }
  std::ofstream file(path, std::ios::app);
  if (!(file << line << std::endl)) {
    throw std::runtime_error("cannot write " + path);
  }
}

}  // namespace rosbench
