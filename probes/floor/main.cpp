// The floor: the same graph and payload writes on one thread, with no middleware at all.
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <system_error>
#include <vector>

#include "rosbench/pool.hpp"
#include "rosbench/probe.hpp"

namespace rosbench {
namespace {

struct Receiver {
  Node* node;
  std::size_t subscription;
};

struct Delivery {
  Receiver receiver;
  Message message;
};

// Every endpoint is in this process, so none has anything to wait for.
class FloorSubscription : public Endpoint {
 public:
  std::size_t matched() const override { return SIZE_MAX; }
};

class FloorPublisher : public Publisher {
 public:
  FloorPublisher(const TopicRow& topic, const std::vector<Receiver>& receivers,
                 std::deque<Delivery>& queue)
      : bytes_(topic.bytes), pool_(pool_of(topic)), receivers_(receivers), queue_(queue) {}

  std::size_t matched() const override { return receivers_.size(); }

  const void* prepare(MessageId id) override {
    auto payload = std::make_shared<Buffer>(pool_ != nullptr ? pool_->reclaim() : Buffer());
    reused_ = !payload->empty();
    payload->assign(bytes_, kFillByte);
    if (pool_ != nullptr && !receivers_.empty()) {
      pool_->hand_back(payload);  // it is free once the receivers are done with it
    }
    const void* buffer = payload->data();
    prepared_ = {id, buffer, true, std::move(payload)};
    return buffer;
  }

  bool reused() const override { return reused_; }

  void send() override {
    for (const Receiver& receiver : receivers_) {
      queue_.push_back({receiver, prepared_});
    }
    prepared_ = {};
  }

 private:
  std::size_t bytes_;
  Pool* pool_;
  bool reused_ = false;
  const std::vector<Receiver>& receivers_;
  std::deque<Delivery>& queue_;
  Message prepared_;
};

// An absolute sleep that another thread can cut short.
class Alarm {
 public:
  Alarm() : fd_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)) { check(fd_); }
  ~Alarm() { close(fd_); }
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;

  void set(Nanos time) const {
    const itimerspec when{{0, 0}, {time / kNanosPerSecond, time % kNanosPerSecond}};
    check(timerfd_settime(fd_, TFD_TIMER_ABSTIME, &when, nullptr));
  }

  void wait() const {
    std::uint64_t expirations = 0;
    check(read(fd_, &expirations, sizeof(expirations)));
  }

 private:
  static void check(ssize_t result) {
    if (result < 0 && errno != EINTR) {
      throw std::system_error(errno, std::generic_category(), "timerfd");
    }
  }

  int fd_;
};

class FloorStack : public Stack {
 public:
  void add_node(Node& /*node*/) override {}

  std::unique_ptr<Publisher> advertise(Node& /*node*/, const EndpointRow& row) override {
    return std::make_unique<FloorPublisher>(row.topic, receivers_[row.topic.name], queue_);
  }

  std::unique_ptr<Endpoint> subscribe(Node& node, std::size_t subscription) override {
    receivers_[node.row().subscriptions[subscription].topic.name].push_back({&node, subscription});
    return std::make_unique<FloorSubscription>();
  }

  std::map<std::string, std::string> evidence() const override { return {}; }

  void add_timer(Node& node, std::size_t callback, Nanos first_due) override {
    timers_.push_back({&node, callback, node.row().callbacks[callback].period_ns, first_due});
  }

  void spin() override {
    if (timers_.empty()) {
      throw std::invalid_argument("the graph has no timer");
    }
    while (!stopped_) {
      Timer& timer = *std::min_element(timers_.begin(), timers_.end(),
                                       [](auto& a, auto& b) { return a.due < b.due; });
      const Nanos late = now() - timer.due;
      if (late < 0) {
        alarm_.set(timer.due);
        alarm_.wait();
        continue;
      }
      // Missed periods are skipped, as ROS timers skip them.
      const Nanos due = timer.due + late - late % timer.period;
      timer.due = due + timer.period;
      timer.node->on_tick(timer.callback, due);
      deliver();
    }
  }

  void stop() override {
    stopped_ = true;
    alarm_.set(now());
  }

 private:
  struct Timer {
    Node* node;
    std::size_t callback;
    Nanos period;
    Nanos due;
  };

  void deliver() {
    for (; !queue_.empty(); queue_.pop_front()) {
      Delivery& next = queue_.front();
      next.receiver.node->on_message(next.receiver.subscription, std::move(next.message));
    }
  }

  std::map<std::string, std::vector<Receiver>> receivers_;
  std::deque<Delivery> queue_;
  std::vector<Timer> timers_;
  Alarm alarm_;
  std::atomic<bool> stopped_{false};
};

}  // namespace
}  // namespace rosbench

int main(int argc, char** argv) {
  return rosbench::probe_main(argc, argv, {"floor", {"single"}, {}, {}},
                              [](auto&) { return std::make_unique<rosbench::FloorStack>(); });
}
