// Subscriptions (intra-process too), services, clients and timers.
//
// The middleware's listeners are set through rcl, to a relay, and not through rclcpp. Humble's
// destructors clear a listener that rclcpp knows of, even that of a lifecycle node's service, which
// is freed by then. Jazzy's free the listener while the middleware can still call it.
#include "binding.hpp"

#include <type_traits>
#include <utility>

#include "compat.hpp"
#include "event_queue_executor/core/relay.hpp"

namespace event_queue_executor {

namespace {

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
  static void listen(Entity& entity, rcl_event_callback_t call, const void* data) {
    check(rcl_subscription_set_on_new_message_callback(entity.get_subscription_handle().get(), call,
                                                       data),
          "setting a subscription's listener");
  }
  static void deafen(Entity& entity) { listen(entity, nullptr, nullptr); }
  static void execute(Entity::SharedPtr entity) { Stock::execute_subscription(std::move(entity)); }
};

struct IntraProcessSubscriptions {
  using Entity = IntraProcess;
  // It looks at its own buffer, and ignores the wait set.
  static bool has_data(WaitSet& probe, Entity& entity) {
    return entity.is_ready(compat::wait_set(probe.get()));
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
  static void listen(Entity& entity, rcl_event_callback_t call, const void* data) {
    check(rcl_service_set_on_new_request_callback(entity.get_service_handle().get(), call, data),
          "setting a service's listener");
  }
  // The listener stays. rmw_fastrtps calls a cleared one if a request arrives just then, and a
  // lifecycle node frees its services' handles whoever still holds them.
  static void deafen(Entity& /*entity*/) {}
  static void execute(Entity::SharedPtr entity) { Stock::execute_service(std::move(entity)); }
};

struct Clients {
  using Entity = rclcpp::ClientBase;
  static bool has_data(WaitSet& probe, Entity& entity) {
    return probe.has_data(*entity.get_client_handle());
  }
  static void listen(Entity& entity, rcl_event_callback_t call, const void* data) {
    check(rcl_client_set_on_new_response_callback(entity.get_client_handle().get(), call, data),
          "setting a client's listener");
  }
  static void deafen(Entity& entity) { listen(entity, nullptr, nullptr); }
  static void execute(Entity::SharedPtr entity) { Stock::execute_client(std::move(entity)); }
};

template <typename Kind>
class EntityTask : public ListenerTask {
 public:
  EntityTask(const BindingSite& site, std::size_t depth,
             const typename Kind::Entity::SharedPtr& entity)
      : ListenerTask(site.engine, depth, site.exclusion), entity_(site, entity) {}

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

  Member<typename Kind::Entity> entity_;
};

template <typename Kind>
std::unique_ptr<Binding> bind_listener(const BindingSite& site, std::size_t depth,
                                       const typename Kind::Entity::SharedPtr& entity) {
  const std::weak_ptr weak = entity;
  const auto task = std::make_shared<EntityTask<Kind>>(site, depth, entity);
  const auto relay = std::make_shared<Relay>(site.engine.dispatcher, task);
  auto binding = std::make_unique<Binding>([&engine = site.engine, task, relay, weak] {
    engine.dispatcher.remove(*task);
    if (const auto alive = weak.lock()) {
      Kind::deafen(*alive);
    }
  });
  site.engine.dispatcher.add(*task);
  if constexpr (std::is_same_v<Kind, IntraProcessSubscriptions>) {
    // rclcpp itself calls this one, under the lock that clears it.
    entity->set_on_ready_callback([post = site.engine.dispatcher.poster(task)](
                                      std::size_t count, int /*id*/) { post(count); });
  } else {
    Kind::listen(*entity, &Relay::call, relay->ticket());
  }
  task->look_for_backlog();
  return binding;
}

class RclcppTimerTask : public RclTimerTask {
 public:
  RclcppTimerTask(const BindingSite& site, const rclcpp::TimerBase::SharedPtr& timer)
      : RclTimerTask(site.engine, site.exclusion, timer->get_timer_handle()),
        dispatcher_(site.engine.dispatcher),
        tidy_up_(site.tidy_up),
        loans_(site.loans),
        timer_(site, timer) {}

 private:
  bool fire() override {
    const auto timer = timer_.lock();
    const bool fired = timer && compat::fire(*timer);
    if (dispatcher_.mode() == TimerMode::kThreadDirect) {
      loans_.recall_dropped();  // the thread that spins may sleep on
    }
    return fired;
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
  Loans& loans_;
  Member<rclcpp::TimerBase> timer_;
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
