// Subscriptions (intra-process too), services, clients and timers.
#include "binding.hpp"

#include <type_traits>
#include <utility>

#include "compat.hpp"

namespace event_queue_executor {

namespace {

using Listener = std::function<void(std::size_t)>;

// rclcpp's own ways to take and call back, which it shares only with subclasses.
struct Stock : rclcpp::Executor {
  using rclcpp::Executor::execute_client;
  using rclcpp::Executor::execute_service;
  using rclcpp::Executor::execute_subscription;
};

struct Subscriptions {
  using Entity = rclcpp::SubscriptionBase;
  static bool has_data(WaitSet& probe, Entity& entity) {
    return probe.has_data(*entity.get_subscription_handle());
  }
  static void listen(Entity& entity, Listener listener) {
    entity.set_on_new_message_callback(std::move(listener));
  }
  static void deafen(Entity& entity) { entity.clear_on_new_message_callback(); }
  static void execute(Entity::SharedPtr entity) { Stock::execute_subscription(std::move(entity)); }
};

struct IntraProcessSubscriptions {
  using Entity = IntraProcess;
  // It looks at its own buffer, and ignores the wait set.
  static bool has_data(WaitSet& probe, Entity& entity) {
    return entity.is_ready(compat::wait_set(probe.get()));
  }
  static void listen(Entity& entity, Listener listener) {
    entity.set_on_ready_callback(
        [post = std::move(listener)](std::size_t count, int /*id*/) { post(count); });
  }
  static void deafen(Entity& entity) { entity.clear_on_ready_callback(); }
  static void execute(const Entity::SharedPtr& entity) {
    auto data = entity->take_data();
    entity->execute(data);
  }
};

struct Services {
  using Entity = rclcpp::ServiceBase;
  static bool has_data(WaitSet& probe, Entity& entity) {
    return probe.has_data(*entity.get_service_handle());
  }
  static void listen(Entity& entity, Listener listener) {
    entity.set_on_new_request_callback(std::move(listener));
  }
  static void deafen(Entity& entity) { entity.clear_on_new_request_callback(); }
  static void execute(Entity::SharedPtr entity) { Stock::execute_service(std::move(entity)); }
};

struct Clients {
  using Entity = rclcpp::ClientBase;
  static bool has_data(WaitSet& probe, Entity& entity) {
    return probe.has_data(*entity.get_client_handle());
  }
  static void listen(Entity& entity, Listener listener) {
    entity.set_on_new_response_callback(std::move(listener));
  }
  static void deafen(Entity& entity) { entity.clear_on_new_response_callback(); }
  static void execute(Entity::SharedPtr entity) { Stock::execute_client(std::move(entity)); }
};

template <typename Kind>
class EntityTask : public ListenerTask {
 public:
  EntityTask(const BindingSite& site, std::size_t depth, std::weak_ptr<typename Kind::Entity> weak)
      : ListenerTask(site.engine, depth, site.exclusion), entity_(std::move(weak)) {}

 private:
  bool has_data() override {
    const auto entity = entity_.lock();
    return entity && Kind::has_data(engine().probe, *entity);
  }

  bool take() override {
    // Early Humble releases throw on taking from an empty intra-process buffer, which an
    // overwritten message's event can find.
    constexpr bool kLooksFirst = std::is_same_v<Kind, IntraProcessSubscriptions>;
    auto entity = entity_.lock();
    if (!entity || (kLooksFirst && !Kind::has_data(engine().probe, *entity))) {
      return false;
    }
    Kind::execute(std::move(entity));
    return true;
  }

  std::weak_ptr<typename Kind::Entity> entity_;
};

template <typename Kind>
std::unique_ptr<Binding> bind_listener(const BindingSite& site, std::size_t depth,
                                       const typename Kind::Entity::SharedPtr& entity) {
  const std::weak_ptr weak = entity;
  const auto task = std::make_shared<EntityTask<Kind>>(site, depth, weak);
  auto binding = std::make_unique<Binding>([&engine = site.engine, task, weak] {
    engine.dispatcher.remove(*task);
    if (const auto alive = weak.lock()) {
      Kind::deafen(*alive);
    }
  });
  site.engine.dispatcher.add(*task);
  Kind::listen(*entity, site.engine.dispatcher.poster(task));
  task->look_for_backlog();
  return binding;
}

class RclcppTimerTask : public RclTimerTask {
 public:
  RclcppTimerTask(const BindingSite& site, const rclcpp::TimerBase::SharedPtr& timer)
      : RclTimerTask(site.engine, site.exclusion, timer->get_timer_handle()),
        dispatcher_(site.engine.dispatcher),
        tidy_up_(site.tidy_up),
        timer_(timer) {}

 private:
  bool fire() override {
    const auto timer = timer_.lock();
    return timer && compat::fire(*timer);
  }

  // The watcher may still hold the rcl timer, so that says nothing of its owner.
  bool abandoned() override {
    if (timer_.expired()) {
      dispatcher_.post(tidy_up_);
    }
    return timer_.expired();
  }

  Dispatcher& dispatcher_;
  Task& tidy_up_;
  std::weak_ptr<rclcpp::TimerBase> timer_;
};

}  // namespace

Binding::~Binding() {
  try {
    untie_();
  } catch (const std::exception& error) {
    RCLCPP_ERROR(rclcpp::get_logger("event_queue_executor"), "%s", error.what());
  }
}

std::unique_ptr<Binding> bind(const BindingSite& site,
                              const rclcpp::SubscriptionBase::SharedPtr& subscription) {
  const std::size_t depth = event_limit(subscription->get_actual_qos().get_rmw_qos_profile());
  return bind_listener<Subscriptions>(site, depth, subscription);
}

std::unique_ptr<Binding> bind(const BindingSite& site,
                              const IntraProcess::SharedPtr& subscription) {
  const std::size_t depth = event_limit(subscription->get_actual_qos().get_rmw_qos_profile());
  return bind_listener<IntraProcessSubscriptions>(site, depth, subscription);
}

std::unique_ptr<Binding> bind(const BindingSite& site,
                              const rclcpp::ServiceBase::SharedPtr& service) {
  return bind_listener<Services>(site, kUnlimited, service);
}

std::unique_ptr<Binding> bind(const BindingSite& site,
                              const rclcpp::ClientBase::SharedPtr& client) {
  return bind_listener<Clients>(site, kUnlimited, client);
}

std::unique_ptr<Binding> bind(const BindingSite& site, const rclcpp::TimerBase::SharedPtr& timer) {
  const auto task = std::make_shared<RclcppTimerTask>(site, timer);
  auto binding = std::make_unique<Binding>([task] { task->stop(); });
  task->start();
  return binding;
}

}  // namespace event_queue_executor
