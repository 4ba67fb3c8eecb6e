#include <rclcpp/version.h>

#include <stdexcept>

#include "behaviour.hpp"

namespace event_queue_executor {
namespace {

// A user's waitable from before listeners existed: it only knows wait sets.
class Doorbell : public rclcpp::Waitable {
 public:
  explicit Doorbell(std::atomic<int>& rings) : rings_(rings) {}

  void ring() { guard_.trigger(); }

  std::size_t get_number_of_ready_guard_conditions() override { return 1; }
  std::shared_ptr<void> take_data() override { return nullptr; }
#if RCLCPP_VERSION_GTE(28, 0, 0)
  void add_to_wait_set(rcl_wait_set_t& set) override { add(set); }
  bool is_ready(const rcl_wait_set_t& set) override { return rang(set); }
  void execute(const std::shared_ptr<void>& /*data*/) override { ++rings_; }
#else
  void add_to_wait_set(rcl_wait_set_t* set) override { add(*set); }
  bool is_ready(rcl_wait_set_t* set) override { return rang(*set); }
  void execute(std::shared_ptr<void>& /*data*/) override { ++rings_; }
#endif

 private:
  void add(rcl_wait_set_t& set) {
    EXPECT_EQ(rcl_wait_set_add_guard_condition(&set, &guard_.get_rcl_guard_condition(), &index_),
              RCL_RET_OK);
  }
  bool rang(const rcl_wait_set_t& set) const { return set.guard_conditions[index_] != nullptr; }

  std::atomic<int>& rings_;
  rclcpp::GuardCondition guard_;
  std::size_t index_ = 0;
};

// A user's waitable with a listener, whose events name one of its parts.
class Keypad : public Doorbell {
 public:
  using Listener = std::function<void(std::size_t, int)>;

  Keypad(std::atomic<int>& rings, Listener& listener) : Doorbell(rings), listener_(listener) {}

  void set_on_ready_callback(Listener listener) override {
    listener_ = std::move(listener);
    on_listen();
  }
  void clear_on_ready_callback() override { listener_ = nullptr; }
  std::shared_ptr<void> take_data_by_entity_id(std::size_t id) override {
    taken.push_back(id);
    return nullptr;
  }

  std::function<void()> on_listen = [] {};
  std::vector<std::size_t> taken;

 private:
  Listener& listener_;
};

struct Entities : Behaviour {
  bool ticks() {
    const int before = calls;
    return eventually([&] { return calls > before + 3; });
  }

  bool stays_still() {
    settle();  // a callback may have been under way
    const int before = calls;
    settle();
    return calls == before;
  }
};

TEST_P(Entities, ANodeAddedWhileSpinningIsPickedUpAndOneRemovedIsDropped) {
  const auto other = keep(make_node("other"));
  keep(other->create_wall_timer(1ms, [this] { ++calls; }));
  spin();
  for (int round = 0; round < 2; ++round) {
    executor->add_node(other);
    EXPECT_TRUE(ticks());
    executor->remove_node(other);
    EXPECT_TRUE(stays_still());
  }
}

TEST_P(Entities, AGroupAddedWhileSpinningIsPickedUpAndOneRemovedIsDropped) {
  const auto group = keep(node->create_callback_group(rclcpp::CallbackGroupType::Reentrant, false));
  keep(node->create_wall_timer(
      1ms, [this] { ++calls; }, group));
  spin();
  EXPECT_TRUE(stays_still());
  executor->add_callback_group(group, node->get_node_base_interface());
  EXPECT_TRUE(ticks());
  EXPECT_EQ(executor->get_manually_added_callback_groups().size(), 1U);
  EXPECT_EQ(executor->get_automatically_added_callback_groups_from_nodes().size(), 1U);
  executor->remove_callback_group(group);
  EXPECT_TRUE(stays_still());
  EXPECT_EQ(executor->get_all_callback_groups().size(), 1U);
}

TEST_P(Entities, AnEntityInAGroupThatWasAddedByHandIsPickedUp) {
  const auto other = keep(make_node("other"));
  const auto group =
      keep(other->create_callback_group(rclcpp::CallbackGroupType::Reentrant, false));
  executor->add_callback_group(group, other->get_node_base_interface());
  spin();
  settle();
  keep(other->create_wall_timer(
      1ms, [this] { ++calls; }, group));
  EXPECT_TRUE(ticks());
}

TEST_P(Entities, AGroupCreatedWhileIdleIsPickedUp) {
  if (stock()) {
    GTEST_SKIP() << "Humble's stock executor does not wake for a group that it has not seen";
  }
  spin();
  settle();
  const auto group = keep(node->create_callback_group(rclcpp::CallbackGroupType::Reentrant));
  keep(node->create_wall_timer(
      1ms, [this] { ++calls; }, group));
  EXPECT_TRUE(ticks());
}

TEST_P(Entities, ANodeCanRemoveItselfInItsOwnCallback) {
  keep(node->create_wall_timer(1ms, [this] {
    ++calls;
    executor->remove_node(node);
  }));
  spin();
  EXPECT_TRUE(eventually([&] { return calls == 1; }));
  EXPECT_TRUE(stays_still());
}

TEST_P(Entities, ANodeDestroyedWhileSpinningIsDropped) {
  auto other = make_node("other");
  const std::weak_ptr weak = other->get_node_base_interface();
  auto timer = other->create_wall_timer(1ms, [this] { ++calls; });
  if (stock()) {
    keep(node->create_wall_timer(5ms, [] {}));  // it may hold the node until its wait ends
  }
  spin();
  executor->add_node(other);
  EXPECT_TRUE(ticks());
  timer.reset();
  other.reset();
  EXPECT_TRUE(eventually([&] { return weak.expired(); }));
  EXPECT_TRUE(stays_still());
}

TEST_P(Entities, ANodeOrGroupBelongsToOneExecutorAtATime) {
  auto second = make_executor();
  const auto base = node->get_node_base_interface();
  EXPECT_THROW(executor->remove_node(node), std::runtime_error);
  second->add_node(node);
  EXPECT_THROW(executor->add_node(node), std::runtime_error);
  EXPECT_THROW(executor->remove_node(node), std::runtime_error);
  EXPECT_THROW(executor->add_callback_group(base->get_default_callback_group(), base),
               std::runtime_error);
  second.reset();
  EXPECT_NO_THROW(executor->add_node(node));
}

TEST_P(Entities, AWaitableWithNoListenerIsServed) {
  const auto doorbell = keep(std::make_shared<Doorbell>(calls));
  node->get_node_waitables_interface()->add_waitable(doorbell, nullptr);
  executor->add_node(node);
  doorbell->ring();
  executor->spin_some();
  EXPECT_EQ(calls, 1);
  executor->remove_node(node);
  spin();
  for (int rings = 2; rings < 20; ++rings) {
    doorbell->ring();
    ASSERT_TRUE(eventually([&] { return calls == rings; }));
  }
}

TEST_P(Entities, AWaitableDroppedBetweenSpinsIsDestroyedAtOnce) {
  auto doorbell = std::make_shared<Doorbell>(calls);
  const std::weak_ptr weak = doorbell;
  node->get_node_waitables_interface()->add_waitable(doorbell, nullptr);
  executor->add_node(node);
  executor->spin_some();
  settle();
  doorbell.reset();
  EXPECT_TRUE(weak.expired());
}

TEST_P(Entities, AWaitableWithAListenerIsAskedForEachPartThatFired) {
  if (stock()) {
    GTEST_SKIP() << "the stock executor sets no listeners";
  }
  Keypad::Listener press;
  const auto keypad = std::make_shared<Keypad>(calls, press);
  node->get_node_waitables_interface()->add_waitable(keypad, nullptr);
  executor->add_node(node);
  press(2, 7);
  press(1, 3);
  executor->spin_some();
  EXPECT_EQ(keypad->taken, (std::vector<std::size_t>{7, 7, 3}));
  EXPECT_EQ(calls, 3);
}

// The publisher's QoS event is such a waitable too, and must not die with a listener.
TEST_P(Entities, AWaitableDroppedWhileItIsBeingAddedIsLeftWithNoListener) {
  Keypad::Listener listener;
  auto keypad = std::make_shared<Keypad>(calls, listener);
  node->get_node_waitables_interface()->add_waitable(keypad, nullptr);
  auto publisher = node->create_publisher<Number>("numbers", 10);
  keypad->on_listen = [&] {
    keypad.reset();
    publisher.reset();
  };
  executor->add_node(node);
  EXPECT_FALSE(listener);
}

TEST_P(Entities, AWaitableThatThrowsIsReportedAndTheOthersGoOn) {
  if (stock()) {
    GTEST_SKIP() << "the stock executor throws at every wait";
  }
  struct Broken : Doorbell {
    using Doorbell::Doorbell;
    std::size_t get_number_of_ready_events() override { throw std::domain_error("broken"); }
  };
  const auto doorbell = keep(std::make_shared<Doorbell>(calls));
  node->get_node_waitables_interface()->add_waitable(doorbell, nullptr);
  node->get_node_waitables_interface()->add_waitable(keep(std::make_shared<Broken>(last)), nullptr);
  executor->add_node(node);
  EXPECT_THROW(executor->spin_some(), std::domain_error);
  doorbell->ring();
  executor->spin_some();
  EXPECT_EQ(calls, 1);
}

ON_EVERY_EXECUTOR(Entities);

}  // namespace
}  // namespace event_queue_executor
