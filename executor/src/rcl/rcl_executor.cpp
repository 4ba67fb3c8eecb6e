#include "event_queue_executor/rcl/rcl_executor.hpp"

#include <rcl/error_handling.h>

#include <stdexcept>
#include <utility>

namespace event_queue_executor {

namespace {

rcl_ret_t set_listener(const rcl_subscription_t& entity, rcl_event_callback_t call, void* data) {
  return rcl_subscription_set_on_new_message_callback(&entity, call, data);
}
rcl_ret_t set_listener(const rcl_service_t& entity, rcl_event_callback_t call, void* data) {
  return rcl_service_set_on_new_request_callback(&entity, call != nullptr ? call : ignore_events,
                                                 data);
}
rcl_ret_t set_listener(const rcl_client_t& entity, rcl_event_callback_t call, void* data) {
  return rcl_client_set_on_new_response_callback(&entity, call, data);
}

template <typename Entity>
class EntityTask : public ListenerTask {
 public:
  EntityTask(Engine& engine, const Entity& entity, std::size_t depth, RclExecutor::Take take,
             const Exclusion& exclusion)
      : ListenerTask(engine, depth, exclusion), entity_(entity), take_(std::move(take)) {}

  static void listener(const void* task, std::size_t count) {
    const_cast<EntityTask*>(static_cast<const EntityTask*>(task))->on_messages(count);
  }

 private:
  bool has_data() override { return engine().probe.has_data(entity_); }
  bool take() override { return take_(); }

  const Entity& entity_;
  RclExecutor::Take take_;
};

class TimerCallback : public RclTimerTask {
 public:
  TimerCallback(Engine& engine, std::shared_ptr<rcl_timer_t> timer, std::function<void()> callback,
                const Exclusion& exclusion)
      : RclTimerTask(engine, exclusion, timer),
        timer_(std::move(timer)),
        callback_(std::move(callback)) {}

 private:
  bool fire() override {
    const rcl_ret_t result = rcl_timer_call(timer_.get());
    if (result == RCL_RET_TIMER_CANCELED) {
      rcl_reset_error();
      return false;
    }
    check(result, "calling a timer");
    callback_();
    return true;
  }

  std::shared_ptr<rcl_timer_t> timer_;
  std::function<void()> callback_;
};

class OwnTask : public Task {
 public:
  OwnTask(std::size_t depth, RclExecutor::Take take, const Exclusion& exclusion)
      : Task(depth, exclusion), take_(std::move(take)) {}

  bool run() override { return take_(); }

 private:
  RclExecutor::Take take_;
};

template <typename Map>
void require_new(const Map& removers, const void* entity) {
  if (removers.count(entity) > 0) {
    throw std::invalid_argument("this entity has already been added to the executor");
  }
}

}  // namespace

RclExecutor::RclExecutor(rcl_context_t& context, TimerMode mode) : engine_(context, mode) {}

RclExecutor::~RclExecutor() {
  for (const auto& [entity, remover] : removers_) {
    remover();
  }
}

template <typename Entity>
void RclExecutor::add_listener(const Entity& entity, std::size_t depth, Take take,
                               const Exclusion& exclusion) {
  require_new(removers_, &entity);
  auto task =
      std::make_shared<EntityTask<Entity>>(engine_, entity, depth, std::move(take), exclusion);
  engine_.dispatcher.add(*task);
  removers_[&entity] = [this, task, &entity] {
    if (set_listener(entity, nullptr, nullptr) != RCL_RET_OK) {
      rcl_reset_error();  // it is finalized already, and its listener with it
    }
    engine_.dispatcher.remove(*task);
  };
  check(set_listener(entity, &EntityTask<Entity>::listener, task.get()), "setting a listener");
  task->look_for_backlog();
}

void RclExecutor::add(const rcl_subscription_t& subscription, Take take,
                      const Exclusion& exclusion) {
  const rmw_qos_profile_t* qos = rcl_subscription_get_actual_qos(&subscription);
  if (qos == nullptr) {
    rcl_reset_error();
    throw std::invalid_argument("the subscription is not valid");
  }
  add_listener(subscription, event_limit(*qos), std::move(take), exclusion);
}

void RclExecutor::add(const rcl_service_t& service, Take take, const Exclusion& exclusion) {
  add_listener(service, kUnlimited, std::move(take), exclusion);
}

void RclExecutor::add(const rcl_client_t& client, Take take, const Exclusion& exclusion) {
  add_listener(client, kUnlimited, std::move(take), exclusion);
}

void RclExecutor::add(rcl_timer_t& timer, std::function<void()> callback,
                      const Exclusion& exclusion) {
  require_new(removers_, &timer);
  const std::shared_ptr<rcl_timer_t> borrowed(&timer, [](rcl_timer_t* /*not ours*/) {});
  auto task = std::make_shared<TimerCallback>(engine_, borrowed, std::move(callback), exclusion);
  removers_[&timer] = [task] { task->stop(); };
  task->start();
  engine_.watcher.wake();
}

RclExecutor::Trigger RclExecutor::add_trigger(std::size_t depth, Take take,
                                              const Exclusion& exclusion) {
  auto task = std::make_shared<OwnTask>(depth, std::move(take), exclusion);
  engine_.dispatcher.add(*task);
  removers_[task.get()] = [this, task] { engine_.dispatcher.remove(*task); };
  return [this, &task = *task] { engine_.dispatcher.post(task); };
}

void RclExecutor::remove(const void* entity) {
  const auto remover = removers_.extract(entity);
  if (!remover) {
    throw std::invalid_argument("this entity has not been added to the executor");
  }
  remover.mapped()();
  engine_.watcher.sync();
  engine_.dispatcher.await_timer_thread();
}

void RclExecutor::spin() {
  const Dispatcher::DirectScope direct(engine_.dispatcher);
  while (!cancelled_.exchange(false)) {
    engine_.dispatcher.run_next(kNever);
  }
}

void RclExecutor::spin_some() {
  engine_.watcher.sync();
  engine_.dispatcher.run_ready([] { return true; });
}

void RclExecutor::cancel() {
  cancelled_ = true;
  engine_.dispatcher.interrupt();
}

}  // namespace event_queue_executor
