// Waitables: QoS events, actions, and users' own.
#include <atomic>
#include <map>
#include <mutex>
#include <stdexcept>
#include <utility>

#include "binding.hpp"
#include "compat.hpp"

namespace event_queue_executor {

namespace {

// One of the entities inside a waitable that has a listener.
class PartTask : public Task {
 public:
  PartTask(std::size_t limit, const Exclusion& exclusion, std::weak_ptr<rclcpp::Waitable> waitable,
           int id)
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
  std::weak_ptr<rclcpp::Waitable> waitable_;
  int id_;
};

// A user's waitable names its parts only as they fire, so each gets its task at its first event.
class Parts {
 public:
  Parts(const BindingSite& site, std::weak_ptr<rclcpp::Waitable> waitable)
      : dispatcher_(&site.engine.dispatcher),
        exclusion_(site.exclusion),
        waitable_(std::move(waitable)) {}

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
  std::weak_ptr<rclcpp::Waitable> waitable_;
  std::map<int, std::shared_ptr<PartTask>> tasks_;
};

// A waitable that only a wait set can serve. The watcher finds it ready, and then leaves it out
// until the executor has run it.
class WatchedTask : public Task, public Watched {
 public:
  WatchedTask(const BindingSite& site, std::weak_ptr<rclcpp::Waitable> waitable)
      : Task(1, site.exclusion), engine_(site.engine), waitable_(std::move(waitable)) {}

  bool reserve(WaitSetSize& size) override {
    held_ = queued_ ? nullptr : waitable_.lock();
    if (held_) {
      size += {
          held_->get_number_of_ready_subscriptions(), held_->get_number_of_ready_guard_conditions(),
          held_->get_number_of_ready_timers(),        held_->get_number_of_ready_clients(),
          held_->get_number_of_ready_services(),      held_->get_number_of_ready_events()};
    }
    return held_ != nullptr;
  }

  void add_to(rcl_wait_set_t& set) override { held_->add_to_wait_set(compat::wait_set(set)); }

  void inspect(rcl_wait_set_t& set) override {
    const bool ready = held_->is_ready(compat::wait_set(set));
    held_.reset();  // first, so that a waitable which only the wait kept alive is not run
    if (ready) {
      queued_ = true;
      engine_.dispatcher.post(*this);
    }
  }

  bool run() override {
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
  std::weak_ptr<rclcpp::Waitable> waitable_;
  rclcpp::Waitable::SharedPtr held_;  // the watcher's, during a wait
  std::atomic<bool> queued_{false};
};

void deafen(const std::weak_ptr<rclcpp::Waitable>& weak) {
  if (const auto waitable = weak.lock()) {
    waitable->clear_on_ready_callback();
  }
}

// It has one part, a status, and one take reads all that has happened to that. Null if the
// middleware has no listener for it.
std::unique_ptr<Binding> bind_qos_event(const BindingSite& site,
                                        const std::shared_ptr<compat::QosEvent>& event) {
  const auto task = std::make_shared<PartTask>(1, site.exclusion, event, 0);
  auto binding =
      std::make_unique<Binding>([&engine = site.engine, task, weak = std::weak_ptr(event)] {
        engine.dispatcher.remove(*task);
        deafen(weak);
      });
  site.engine.dispatcher.add(*task);
  try {
    compat::listen(*event, site.engine.dispatcher.poster(task));
  } catch (const std::runtime_error&) {
    return nullptr;
  }
  return binding;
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
    deafen(weak);
  });
}

std::unique_ptr<Binding> bind_watched(const BindingSite& site,
                                      const rclcpp::Waitable::SharedPtr& waitable) {
  const auto task = std::make_shared<WatchedTask>(site, waitable);
  auto binding = std::make_unique<Binding>([&engine = site.engine, task] {
    engine.watcher.remove(task);
    engine.dispatcher.remove(*task);
  });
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
