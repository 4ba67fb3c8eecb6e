// The executor's nodes and callback groups, and a binding for each entity in them.
#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <rclcpp/rclcpp.hpp>
#include <vector>

#include "binding.hpp"

namespace event_queue_executor {

// Safe from any thread. Nothing here runs on the hot path: lists change on create and delete only.
class Registry {
 public:
  using Node = rclcpp::node_interfaces::NodeBaseInterface;
  enum class Origin { kByHand, kWithNode };

  Registry(Engine& engine, Loans& loans);
  ~Registry();
  Registry(const Registry&) = delete;
  Registry& operator=(const Registry&) = delete;

  // These throw std::runtime_error where rclcpp's executors do.
  void add_node(const Node::SharedPtr& node);
  void remove_node(const Node::SharedPtr& node);
  void add_group(const rclcpp::CallbackGroup::SharedPtr& group, const Node::SharedPtr& node);
  void remove_group(const rclcpp::CallbackGroup::SharedPtr& group);

  std::vector<rclcpp::CallbackGroup::WeakPtr> groups(Origin origin);

  // Takes in what was created or destroyed since the last time, if anything announced itself.
  void refresh_if_stale();

 private:
  class Refresh;
  class Change;

  // Keyed by owner, so that a new object at an old one's address is never mistaken for it.
  template <typename Key, typename Value>
  using WeakMap = std::map<std::weak_ptr<Key>, Value, std::owner_less<>>;

  struct Group {
    Origin origin;
    Node::WeakPtr node;
    std::weak_ptr<rclcpp::GuardCondition> notifier;
    Exclusion exclusion;
    WeakMap<void, std::unique_ptr<Binding>> bindings;
  };
  using Groups = WeakMap<rclcpp::CallbackGroup, Group>;

  Group& claim(const rclcpp::CallbackGroup::SharedPtr& group, const Node::SharedPtr& node,
               Origin origin);
  void claim_groups_of(const Node::SharedPtr& node, Change& change);
  Groups::iterator release(Groups::iterator group, Change& change);
  void refresh(Change& change);
  void refresh_entities(const rclcpp::CallbackGroup::SharedPtr& group, Group& entry,
                        Change& change);

  Engine& engine_;
  Loans& loans_;
  std::shared_ptr<Refresh> refresh_;
  // Recursive, because dropping the last reference to an entity can run its owner's destructor.
  std::recursive_mutex mutex_;
  std::vector<Node::WeakPtr> nodes_;
  Groups groups_;
};

}  // namespace event_queue_executor
