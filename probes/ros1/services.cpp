#include "services.hpp"

#include <ros/names.h>
#include <ros/service.h>
#include <ros/service_manager.h>
#include <rosbench_calls/AddTwoInts.h>
#include <rosbench_calls/Echo.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "rosbench/call_fields.hpp"

namespace rosbench {
namespace {

using ServiceTypes = ServiceTypeList<rosbench_calls::AddTwoInts, rosbench_calls::Echo>;

template <typename T>
class ServiceServer : public Server {
 public:
  ServiceServer(ros::NodeHandle& handle, Node& node, std::size_t index) {
    using Request = typename T::Request;
    using Response = typename T::Response;
    server_ = handle.advertiseService<Request, Response>(
        node.row().servers[index].topic.name, [&node, index](Request& request, Response& reply) {
          const MessageId id = id_of_request(request);
          node.on_request(index, id);
          node.answer(index, id, [&] { fill_reply(reply, request); });
          return true;
        });
  }

 private:
  ros::ServiceServer server_;
};

template <typename T>
class ServiceClient : public Caller {
 public:
  ServiceClient(ros::NodeHandle& handle, Node& node, std::size_t index, bool persistent,
                Watchdog& watchdog)
      : handle_(handle),
        node_(node),
        index_(index),
        service_(node.row().clients[index].topic),
        persistent_(persistent),
        watchdog_(watchdog) {}

  // The client is made once its server is there, so a persistent one connects before it is ready.
  std::size_t matched() const override {
    if (!client_.isValid() && ros::service::exists(service_.name, false)) {
      renew();
    }
    return client_.isValid() ? 1 : 0;
  }

  bool is_valid() const override { return client_.isValid(); }
  bool is_persistent() const override { return client_.isPersistent(); }

  const void* prepare(MessageId id) override {
    fill_request(call_.emplace().request, id, service_);
    return &call_->request;
  }

  void send() override {
    if (!persistent_) {
      watchdog_.socket() = kNoSocket;
    }
    if (watchdog_.begin_call()) {
      const bool answered = call();
      watchdog_.end_call();
      if (answered) {
        node_.on_reply(index_, id_of_reply(call_->response));
      }
    }
    call_.reset();
  }

 private:
  void renew() const {
    watchdog_.socket() = kNoSocket;
    const ConnectWatch watch(watchdog_.socket());
    client_ = handle_.serviceClient<T>(service_.name, persistent_);
  }

  bool call() {
    if (!client_.isValid()) {  // roscpp never mends a persistent client
      renew();
    }
    const ConnectWatch watch(watchdog_.socket());
    const bool answered = client_.call(*call_);
    if (!answered && persistent_) {
      client_ = {};
    }
    return answered;
  }

  ros::NodeHandle& handle_;
  Node& node_;
  std::size_t index_;
  const TopicRow& service_;
  bool persistent_;
  Watchdog& watchdog_;
  mutable ros::ServiceClient client_;
  std::optional<T> call_;
};

}  // namespace

std::unique_ptr<Endpoint> make_server(ros::NodeHandle& handle, Node& node, std::size_t index) {
  return make_one_of<ServiceTypes, Endpoint, ServiceServer>(node.row().servers[index].topic.type,
                                                            handle, node, index);
}

std::unique_ptr<Caller> make_client(ros::NodeHandle& handle, Node& node, std::size_t index,
                                    bool persistent, Watchdog& watchdog) {
  return make_one_of<ServiceTypes, Caller, ServiceClient>(
      node.row().clients[index].topic.type, handle, node, index, persistent, watchdog);
}

Nanos time_lookups(const TopicRow& service, Nanos period) {
  constexpr std::size_t kMost = 101;
  constexpr Nanos kSlowestPace = kNanosPerSecond / 10;
  const std::string name = ros::names::resolve(service.name);
  const Nanos pace = std::min(period, kSlowestPace);
  const Nanos end = now() + kNanosPerSecond;
  std::vector<Nanos> times;
  for (Nanos due = now(); times.size() < kMost && now() < end;) {
    due += pace;
    std::this_thread::sleep_for(std::chrono::nanoseconds(due - now()));
    std::string host;
    std::uint32_t port = 0;
    const Nanos began = now();
    ros::ServiceManager::instance()->lookupService(name, host, port);
    times.push_back(now() - began);
  }
  std::sort(times.begin(), times.end());
  return times.empty() ? 0 : times[times.size() / 2];
}

}  // namespace rosbench
