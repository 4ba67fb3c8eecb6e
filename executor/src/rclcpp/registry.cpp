#include "registry.hpp"

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

#include "compat.hpp"

namespace event_queue_executor {

// It is urgent, so that a new timer does not wait behind a backlog to be noticed.
class Registry::Refresh : public Task {
 public:
  explicit Refresh(Registry& registry) : Task(Urgent(), nullptr), registry_(registry) {}

  // For a guard condition. It may outlive the registry, so it refers to nothing but the task.
  std::function<void(std::size_t)> announcer(Dispatcher& dispatcher) {
    const auto self = std::static_pointer_cast<Refresh>(shared_from_this());
    return [self, post = dispatcher.poster(self)](std::size_t /*count*/) {
      self->stale = true;
      post(1);
    };
  }

  bool run() override;

  std::atomic<bool> stale{false};

 private:
  Registry& registry_;
};

// Holds the lock, and keeps all that was looked at alive until the lock is released. Only then
// does it wake the watcher, which would otherwise take hold of a dropped waitable again.
class Registry::Change {
 public:
  explicit Change(Registry& registry)
      : watcher_(registry.engine_.watcher), lock_(registry.mutex_) {}
  ~Change() {
    lock_.unlock();
    held_.clear();
    watcher_.wake();
  }
  Change(const Change&) = delete;
  Change& operator=(const Change&) = delete;

  template <typename T>
  std::shared_ptr<T> hold(std::shared_ptr<T> object) {
    held_.push_back(object);
    return object;
  }

 private:
  std::vector<std::shared_ptr<void>> held_;
  Watcher& watcher_;
  std::unique_lock<std::recursive_mutex> lock_;
};

bool Registry::Refresh::run() {
  Change change(registry_);
  registry_.refresh(change);
  return false;
}

Registry::Registry(Engine& engine, Loans& loans)
    : engine_(engine), loans_(loans), refresh_(std::make_shared<Refresh>(*this)) {
  engine_.dispatcher.add(*refresh_);
}

Registry::~Registry() {
  {
    Change change(*this);
    for (auto group = groups_.begin(); group != groups_.end();) {
      group = release(group, change);
    }
    for (const auto& weak : nodes_) {
      if (const auto node = change.hold(weak.lock())) {
        compat::notifier(*node).set_on_trigger_callback(nullptr);
        node->get_associated_with_executor_atomic() = false;
      }
    }
  }
  engine_.dispatcher.remove(*refresh_);
  engine_.watcher.sync();  // so that it asks for no loan after this
}

void Registry::add_node(const Node::SharedPtr& node) {
  if (node->get_associated_with_executor_atomic().exchange(true)) {
    throw std::runtime_error(std::string("Node '") + node->get_fully_qualified_name() +
                             "' has already been added to an executor.");
  }
  Change change(*this);
  nodes_.push_back(node);
  compat::notifier(*node).set_on_trigger_callback(refresh_->announcer(engine_.dispatcher));
  claim_groups_of(node, change);
  // Other nodes are left alone. To hold their entities on this thread would let a callback run
  // after another has destroyed its owner.
  for (auto& [weak, entry] : groups_) {
    const bool its_own = !entry.node.owner_before(node) && !node.owner_before(entry.node);
    if (const auto group = its_own ? change.hold(weak.lock()) : nullptr) {
      refresh_entities(group, entry, change);
    }
  }
}

void Registry::remove_node(const Node::SharedPtr& node) {
  if (!node->get_associated_with_executor_atomic()) {
    throw std::runtime_error("Node needs to be associated with an executor.");
  }
  {
    Change change(*this);
    const auto is_it = [&](const Node::WeakPtr& weak) { return change.hold(weak.lock()) == node; };
    const auto found = std::find_if(nodes_.begin(), nodes_.end(), is_it);
    if (found == nodes_.end()) {
      throw std::runtime_error("Node needs to be associated with this executor.");
    }
    nodes_.erase(found);
    compat::notifier(*node).set_on_trigger_callback(nullptr);
    for (auto group = groups_.begin(); group != groups_.end();) {
      const bool goes = group->second.origin == Origin::kWithNode && is_it(group->second.node);
      group = goes ? release(group, change) : std::next(group);
    }
  }
  engine_.watcher.sync();  // so that another executor's wait set can have its waitables
  node->get_associated_with_executor_atomic() = false;
}

void Registry::add_group(const rclcpp::CallbackGroup::SharedPtr& group,
                         const Node::SharedPtr& node) {
  Change change(*this);
  if (group->get_associated_with_executor_atomic().exchange(true)) {
    throw std::runtime_error("Callback group has already been added to an executor.");
  }
  refresh_entities(group, claim(group, node, Origin::kByHand), change);
}

void Registry::remove_group(const rclcpp::CallbackGroup::SharedPtr& group) {
  {
    Change change(*this);
    const auto found = groups_.find(group);
    if (found == groups_.end() || found->second.origin != Origin::kByHand) {
      throw std::runtime_error("Callback group needs to be associated with executor.");
    }
    if (found->second.node.expired()) {
      throw std::runtime_error("Node must not be deleted before its callback group(s).");
    }
    release(found, change);
  }
  engine_.watcher.sync();
}

std::vector<rclcpp::CallbackGroup::WeakPtr> Registry::groups(Origin origin) {
  const std::lock_guard lock(mutex_);
  std::vector<rclcpp::CallbackGroup::WeakPtr> found;
  for (const auto& [group, entry] : groups_) {
    if (entry.origin == origin) {
      found.push_back(group);
    }
  }
  return found;
}

void Registry::refresh_if_stale() {
  if (refresh_->stale) {
    refresh_->run();
  }
}

Registry::Group& Registry::claim(const rclcpp::CallbackGroup::SharedPtr& group,
                                 const Node::SharedPtr& node, Origin origin) {
  Group& entry = groups_[group];
  entry.origin = origin;
  entry.node = node;
  if (group->type() == rclcpp::CallbackGroupType::MutuallyExclusive) {
    entry.exclusion = std::make_shared<std::mutex>();
  }
  if (node->get_context()->is_valid()) {
    const auto notifier = compat::notifier(*group, node->get_context());
    notifier->set_on_trigger_callback(refresh_->announcer(engine_.dispatcher));
    entry.notifier = notifier;
  }
  return entry;
}

void Registry::claim_groups_of(const Node::SharedPtr& node, Change& change) {
  node->for_each_callback_group([&](const rclcpp::CallbackGroup::SharedPtr& group) {
    if (change.hold(group)->automatically_add_to_executor_with_node() &&
        !group->get_associated_with_executor_atomic().exchange(true)) {
      claim(group, node, Origin::kWithNode);
    }
  });
}

Registry::Groups::iterator Registry::release(Groups::iterator group, Change& change) {
  for (const auto& [entity, binding] : group->second.bindings) {
    change.hold(entity.lock());
  }
  group->second.bindings.clear();
  if (const auto notifier = group->second.notifier.lock()) {
    notifier->set_on_trigger_callback(nullptr);
  }
  if (const auto alive = change.hold(group->first.lock())) {
    alive->get_associated_with_executor_atomic() = false;
  }
  return groups_.erase(group);
}

void Registry::refresh(Change& change) {
  refresh_->stale = false;
  const auto gone = [](const Node::WeakPtr& node) { return node.expired(); };
  nodes_.erase(std::remove_if(nodes_.begin(), nodes_.end(), gone), nodes_.end());
  for (const auto& weak : nodes_) {
    if (const auto node = change.hold(weak.lock())) {
      claim_groups_of(node, change);
    }
  }
  for (auto entry = groups_.begin(); entry != groups_.end();) {
    const auto group = change.hold(entry->first.lock());
    if (group && !entry->second.node.expired()) {
      refresh_entities(group, entry++->second, change);
    } else {
      entry = release(entry, change);
    }
  }
}

void Registry::refresh_entities(const rclcpp::CallbackGroup::SharedPtr& group, Group& entry,
                                Change& change) {
  const BindingSite site{engine_, loans_, entry.exclusion, *refresh_, group, entry.node};
  // Binding calls into the middleware, which must not happen under the group's own lock.
  std::vector<std::pair<std::shared_ptr<void>, std::function<std::unique_ptr<Binding>()>>> present;
  const auto note = [&](const auto& entity) {
    present.emplace_back(change.hold(entity), [&site, entity] { return bind(site, entity); });
  };
  group->collect_all_ptrs(note, note, note, note, note);

  decltype(entry.bindings) kept;
  for (const auto& [entity, make] : present) {
    kept.insert(entry.bindings.extract(std::weak_ptr(entity)));
  }
  for (const auto& [entity, binding] : entry.bindings) {
    change.hold(entity.lock());
  }
  entry.bindings = std::move(kept);
  for (const auto& [entity, make] : present) {
    if (entry.bindings.count(entity) == 0) {
      entry.bindings.emplace(entity, make());
    }
  }

  // Only `change` holds what its owner has dropped meanwhile. Untie that while it is whole, so that
  // a user's waitable does not die with a listener that was set after its owner let go.
  present.clear();
  for (auto each = entry.bindings.begin(); each != entry.bindings.end();) {
    each = each->first.use_count() == 1 ? entry.bindings.erase(each) : std::next(each);
  }
}

}  // namespace event_queue_executor
