#include "../src/session.hpp"

#include <gtest/gtest.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace rosbench {
namespace {

struct Mute : Publisher {
  std::size_t matched() const override { return 0; }
  const void* prepare(MessageId /*id*/) override { return nullptr; }
  void send() override {}
};

struct Reporting : Mute {
  explicit Reporting(const std::string& policy) : policy(policy) {}
  QosWatch watch_qos() const override {
    return [this] { return policy; };
  }

  const std::string& policy;
};

// Only its publishers can report.
struct SpyStack : Stack {
  explicit SpyStack(const std::string& policy) : policy(policy) {}
  void add_node(Node& /*node*/) override {}
  std::unique_ptr<Publisher> advertise(Node& /*node*/, const EndpointRow& /*row*/) override {
    return std::make_unique<Reporting>(policy);
  }
  std::unique_ptr<Endpoint> subscribe(Node& /*node*/, std::size_t /*subscription*/) override {
    return std::make_unique<Mute>();
  }
  Evidence evidence() const override { return {}; }
  void add_timer(Node& /*node*/, std::size_t /*callback*/, Nanos /*first_due*/) override {}
  void spin() override {}
  void stop() override {}

  const std::string& policy;
};

class SessionTest : public testing::Test {
 protected:
  Session open(const NodeRow& node) {
    table.nodes = {node};
    return {table, recorder,
            [this](const Table& /*table*/) { return std::make_unique<SpyStack>(policy); }};
  }

  EndpointRow barred{1, {"x", "sensor_msgs/Imu"}, 0, 1};
  Table table;
  Recorder recorder;
  std::string policy;
};

TEST_F(SessionTest, AnEndWithABarredPeerWaitsForTheReportAndKeepsItsPolicy) {
  Session session = open({"talker", {barred}, {}, {}, {}, {}});
  EXPECT_EQ(session.unmatched(),
            std::vector<std::string>{"talker's publisher of x (no incompatible QoS reported)"});
  policy = "durability";
  EXPECT_TRUE(session.unmatched().empty());
  policy.clear();
  EXPECT_TRUE(session.unmatched().empty());
  EXPECT_EQ(session.evidence().at("incompatible.offered.talker.x"), "durability");
}

TEST_F(SessionTest, AnEndThatCannotReportRefusesABarredPeer) {
  EXPECT_THROW(open({"listener", {}, {barred}, {}, {}, {}}), std::invalid_argument);
}

}  // namespace
}  // namespace rosbench
