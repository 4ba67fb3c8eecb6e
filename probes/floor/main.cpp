// The floor: the same graph and payload writes on one thread, with no middleware at all.
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#include "floor_stack.hpp"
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

class DirectStack : public FloorStack {
 public:
  std::unique_ptr<Publisher> advertise(Node& /*node*/, const EndpointRow& row) override {
    return std::make_unique<FloorPublisher>(row.topic, receivers_[row.topic.name], queue_);
  }

  std::unique_ptr<Endpoint> subscribe(Node& node, std::size_t subscription) override {
    receivers_[node.row().subscriptions[subscription].topic.name].push_back({&node, subscription});
    return std::make_unique<FloorSubscription>();
  }

  void spin() override {
    if (timers().next_due() == kNoDeadline) {
      throw std::invalid_argument("the graph has no timer");
    }
    std::unique_lock lock(mutex_);
    while (!stopped()) {
      if (timers().run_next()) {
        deliver();
      } else {
        // The same kind of sleep as the executors', so that timer slack treats it alike.
        const std::chrono::nanoseconds due(timers().next_due());
        stopping_.wait_until(lock, std::chrono::steady_clock::time_point(due));
      }
    }
  }

 private:
  void wake() override { stopping_.notify_one(); }

  void deliver() {
    for (; !queue_.empty(); queue_.pop_front()) {
      Delivery& next = queue_.front();
      next.receiver.node->on_message(next.receiver.subscription, std::move(next.message));
    }
  }

  std::map<std::string, std::vector<Receiver>> receivers_;
  std::deque<Delivery> queue_;
  std::mutex mutex_;  // only for the wait: a notification that is missed comes again
  std::condition_variable stopping_;
};

}  // namespace
}  // namespace rosbench

int main(int argc, char** argv) {
  return rosbench::probe_main(argc, argv, {"floor", {"single"}, {}, {}},
                              [](auto&) { return std::make_unique<rosbench::DirectStack>(); });
}
