// Waitables: QoS events, actions, and users' own.
#include <atomic>
#include <map>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "binding.hpp"
#include "compat.hpp"
#include "event_queue_executor/core/relay.hpp"

namespace event_queue_executor {

namespace {

// One of the entities inside a waitable that has a listener.
class PartTask : public Task {
 public:
  PartTask(std::size_t limit, const Exclusion& exclusion, Member<rclcpp::Waitable> waitable, int id)
      : Task(limit, exclusion), waitable_(std::move(waitable)), id_(id) {}

  bool run() override {
    const auto waitable = waitable_.lock();
    if (!waitable) {
      return false;
    }
    auto data = waitable->take_data_by_entity_id(static_cast<std::size_t>(id_));
    waitable->execute(data);
    return true;
  }

 private:
  Member<rclcpp::Waitable> waitable_;
  int id_;
};

// A user's waitable names its parts only as they fire, so each gets its task at its first event.
class Parts {
 public:
  Parts(const BindingSite& site, const rclcpp::Waitable::SharedPtr& waitable)
      : dispatcher_(&site.engine.dispatcher),
        exclusion_(site.exclusion),
        waitable_(site, waitable) {}

  void post(std::size_t count, int id) {
    const std::lock_guard lock(mutex_);
    if (dispatcher_ == nullptr) {
      return;
    }
    auto& task = tasks_[id];
    if (!task) {
      task = std::make_shared<PartTask>(kUnlimited, exclusion_, waitable_, id);
      dispatcher_->add(*task);
    }
    dispatcher_->post(*task, count);
  }

  void close() {
    const std::lock_guard lock(mutex_);
    for (const auto& [id, task] : tasks_) {
      dispatcher_->remove(*task);
    }
    dispatcher_ = nullptr;
  }

 private:
  std::mutex mutex_;
  Dispatcher* dispatcher_;
  Exclusion exclusion_;
  Member<rclcpp::Waitable> waitable_;
  std::map<int, std::shared_ptr<PartTask>> tasks_;
};

// A waitable that only a wait set can serve. The watcher finds it ready, and then leaves it out
// until the executor has run it.
class WatchedTask : public Task, public Watched {
 public:
  WatchedTask(const BindingSite& site, const rclcpp::Waitable::SharedPtr& waitable)
      : Task(1, site.exclusion),
        engine_(site.engine),
        loans_(site.loans),
        key_(waitable),
        waitable_(site, waitable) {}

  bool reserve(WaitSetSize& size) override {
    held_ = queued_ ? nullptr : loans_.borrow(key_);
    if (held_) {
      rclcpp::Waitable& it = **held_;
      size += {it.get_number_of_ready_subscriptions(), it.get_number_of_ready_guard_conditions(),
               it.get_number_of_ready_timers(),        it.get_number_of_ready_clients(),
               it.get_number_of_ready_services(),      it.get_number_of_ready_events()};
    }
    return held_ != nullptr;
  }

  void add_to(rcl_wait_set_t& set) override { (*held_)->add_to_wait_set(compat::wait_set(set)); }

  void inspect(rcl_wait_set_t& set) override {
    const bool ready = (*held_)->is_ready(compat::wait_set(set));
    held_.reset();
    if (ready) {
      queued_ = true;
      engine_.dispatcher.post(*this);
    }
  }

  void give_up() override { held_.reset(); }

  bool run() override {
    loans_.recall_dropped();  // so that a waitable which only its loan kept alive is not run
    auto waitable = waitable_.lock();
    if (!waitable) {
      return false;
    }
    try {
      auto data = waitable->take_data();
      waitable->execute(data);
    } catch (...) {
      watch_again();
      throw;
    }
    waitable.reset();
    watch_again();
    return true;
  }

 private:
  void watch_again() {
    queued_ = false;
    engine_.watcher.wake();
  }

  Engine& engine_;
  Loans& loans_;
  rclcpp::Waitable::WeakPtr key_;
  Member<rclcpp::Waitable> waitable_;
  Loans::Loan held_;  // the watcher's, during a wait
  std::atomic<bool> queued_{false};
};

// Sets the listener in rcl, unknown to rclcpp. Humble's QoS event would free its publisher and then
// reach into it to clear one, and its set_on_ready_callback calls a function of the wrong type.
void listen(compat::QosEvent& event, rcl_event_callback_t call, const void* data) {
  struct Inside : compat::QosEvent {
    using compat::QosEvent::set_on_new_event_callback;
  };
  (event.*&Inside::set_on_new_event_callback)(call, data);
}

// It has one part, a status, and one take reads all that has happened to that. Null if the
// middleware has no listener for it.
std::unique_ptr<Binding> bind_qos_event(const BindingSite& site,
                                        const std::shared_ptr<compat::QosEvent>& event) {
  Dispatcher& dispatcher = site.engine.dispatcher;
  const auto task =
      std::make_shared<PartTask>(1, site.exclusion, Member<rclcpp::Waitable>(site, event), 0);
  const auto relay = std::make_shared<Relay>(dispatcher, task);
  dispatcher.add(*task);
  try {
    listen(*event, &Relay::call, relay->ticket());
  } catch (const std::runtime_error&) {
    dispatcher.remove(*task);
    return nullptr;
  }
  return std::make_unique<Binding>([&dispatcher, task, relay, weak = std::weak_ptr(event)] {
    dispatcher.remove(*task);
    if (const auto alive = weak.lock()) {
      listen(*alive, nullptr, nullptr);
    }
  });
}

// Null if the waitable has no listener.
std::unique_ptr<Binding> bind_parts(const BindingSite& site,
                                    const rclcpp::Waitable::SharedPtr& waitable) {
  const auto parts = std::make_shared<Parts>(site, waitable);
  try {
    waitable->set_on_ready_callback([parts](std::size_t count, int id) { parts->post(count, id); });
  } catch (const std::runtime_error&) {
    parts->close();
    return nullptr;
  }
  return std::make_unique<Binding>([parts, weak = std::weak_ptr(waitable)] {
    parts->close();
    if (const auto alive = weak.lock()) {
      alive->clear_on_ready_callback();
    }
  });
}

std::unique_ptr<Binding> bind_watched(const BindingSite& site,
                                      const rclcpp::Waitable::SharedPtr& waitable) {
  const auto task = std::make_shared<WatchedTask>(site, waitable);
  auto binding = std::make_unique<Binding>(
      [&engine = site.engine, &loans = site.loans, task, weak = std::weak_ptr(waitable)] {
        engine.watcher.remove(task);
        engine.dispatcher.remove(*task);
        loans.remove(weak);
      });
  site.loans.add(waitable);
  site.engine.dispatcher.add(*task);
  site.engine.watcher.add(task);
  return binding;
}

}  // namespace

std::unique_ptr<Binding> bind(const BindingSite& site,
                              const rclcpp::Waitable::SharedPtr& waitable) {
  if (const auto subscription = std::dynamic_pointer_cast<IntraProcess>(waitable)) {
    return bind(site, subscription);
  }
  // Actions have listeners, but none for the timer that expires goals, and none that would tell a
  // later executor of a message that this one heard of and never took.
  const std::size_t inner =
      waitable->get_number_of_ready_timers() + waitable->get_number_of_ready_subscriptions() +
      waitable->get_number_of_ready_services() + waitable->get_number_of_ready_clients();
  std::unique_ptr<Binding> binding;
  if (const auto event = std::dynamic_pointer_cast<compat::QosEvent>(waitable)) {
    binding = bind_qos_event(site, event);
  } else if (inner == 0) {
    binding = bind_parts(site, waitable);
  }
  return binding ? std::move(binding) : bind_watched(site, waitable);
}

}  // namespace event_queue_executor
