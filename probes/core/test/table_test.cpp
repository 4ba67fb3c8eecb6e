#include "rosbench/table.hpp"

#include <gtest/gtest.h>

#include <sstream>
#include <string>
#include <vector>

namespace rosbench {
namespace {

using Indices = std::vector<std::size_t>;

constexpr const char* kTable = R"({
  "ros_namespace": "/run", "executor": "multi-threaded", "threads": 3, "intra_process": true,
  "timer_slack_ns": 0, "lock_memory": false,
  "allocation": "loaned", "log_per_callback": false, "exit_on": "",
  "spin": "blocking", "spin_period_ns": 0, "tcp_nodelay": false, "persistent": false,
  "tape": "",
  "nodes": [{
    "name": "camera", "clients": [], "servers": [], "time_at_start_ns": 0,
    "publishers": [{"id": 7, "peers": 2, "barred": 3, "topic": {
      "name": "image", "type": "sensor_msgs/Image", "bytes": 307200, "width": 640, "height": 480,
      "depth": 5, "reliable": false, "local": true, "pooled": false, "keep_all": false,
        "transient_local": false, "manual_liveliness": false, "real_stamps": false, "verify": true}}],
    "subscriptions": [
      {"id": 8, "peers": 1, "barred": 0, "topic": {
        "name": "imu", "type": "sensor_msgs/Imu", "bytes": 0, "width": 0, "height": 0,
        "depth": 10, "reliable": true, "local": false, "pooled": false, "keep_all": false,
        "transient_local": false, "manual_liveliness": false, "real_stamps": false, "verify": false}},
      {"id": 9, "peers": 1, "barred": 0, "topic": {
        "name": "odom", "type": "nav_msgs/Odometry", "bytes": 0, "width": 0, "height": 0,
        "depth": 1, "reliable": true, "local": false, "pooled": false, "keep_all": false,
        "transient_local": false, "manual_liveliness": false, "real_stamps": false, "verify": false}}],
    "callbacks": [{
      "id": 4, "period_ns": 5000000000, "phase_ns": 250, "work_ns": 1000,
      "control": true, "garbage_bytes": 640, "leak_bytes": 32,
      "inherit_sequence": true, "triggers": [1, 0], "latest": [1], "publish": [0], "call": []}]}]})";

Table parse(const std::string& text) {
  std::istringstream stream(text);
  return read_table(stream);
}

// What read_table says of the table above, once the first `from` in it has become `to`.
std::string error_after(const std::string& from, const std::string& to) {
  std::string text = kTable;
  text.replace(text.find(from), from.size(), to);
  try {
    parse(text);
  } catch (const std::exception& error) {
    return error.what();
  }
  return "no error";
}

testing::AssertionResult says(const std::string& error, const std::string& part) {
  return testing::AssertionResult(error.find(part) != std::string::npos)
         << "looked for \"" << part << "\" in \"" << error << '"';
}

TEST(Table, ReadsTheSettingsOfTheProcess) {
  const Table table = parse(kTable);
  EXPECT_EQ(table.ros_namespace, "/run");
  EXPECT_EQ(table.executor, "multi-threaded");
  EXPECT_EQ(table.threads, 3U);
  EXPECT_TRUE(table.intra_process);
  EXPECT_EQ(table.allocation, "loaned");
  ASSERT_EQ(table.nodes.size(), 1U);
  EXPECT_EQ(table.nodes[0].name, "camera");
}

TEST(Table, ReadsEveryFieldOfAnEndpoint) {
  const NodeRow node = parse(kTable).nodes.at(0);
  const EndpointRow& publisher = node.publishers.at(0);
  EXPECT_EQ(publisher.id, 7U);
  EXPECT_EQ(publisher.peers, 2U);
  EXPECT_EQ(publisher.barred, 3U);
  EXPECT_TRUE(publisher.topic.verify);
  EXPECT_EQ(publisher.topic.name, "image");
  EXPECT_EQ(publisher.topic.type, "sensor_msgs/Image");
  EXPECT_EQ(publisher.topic.bytes, 307200U);
  EXPECT_EQ(publisher.topic.width, 640U);
  EXPECT_EQ(publisher.topic.height, 480U);
  EXPECT_EQ(publisher.topic.depth, 5U);
  EXPECT_FALSE(publisher.topic.reliable);
  EXPECT_TRUE(publisher.topic.local);
  EXPECT_EQ(node.subscriptions.at(1).topic.name, "odom");
}

TEST(Table, ReadsEveryFieldOfACallback) {
  const CallbackRow callback = parse(kTable).nodes.at(0).callbacks.at(0);
  EXPECT_EQ(callback.id, 4U);
  EXPECT_EQ(callback.period_ns, 5'000'000'000);
  EXPECT_EQ(callback.phase_ns, 250);
  EXPECT_EQ(callback.work_ns, 1000);
  EXPECT_TRUE(callback.control);
  EXPECT_EQ(callback.garbage_bytes, 640U);
  EXPECT_EQ(callback.leak_bytes, 32U);
  EXPECT_TRUE(callback.inherit_sequence);
  EXPECT_EQ(callback.triggers, (Indices{1, 0}));
  EXPECT_EQ(callback.latest, Indices{1});
  EXPECT_EQ(callback.publish, Indices{0});
}

TEST(Table, NamesAMissingFieldAtEveryLevel) {
  for (const std::string field : {"executor", "callbacks", "peers", "reliable", "work_ns"}) {
    EXPECT_TRUE(says(error_after('"' + field + '"', R"("other")"), field));
  }
}

TEST(Table, NamesAFieldOfTheWrongType) {
  EXPECT_TRUE(says(error_after(R"("threads": 3)", R"("threads": "3")"), "threads"));
  EXPECT_TRUE(
      says(error_after(R"("width": 640)", R"("width": null)"), "nodes: publishers: topic: width"));
  EXPECT_TRUE(says(error_after(R"("latest": [1])", R"("latest": 1)"), "latest"));
}

TEST(Table, NamesANegativeCount) {
  EXPECT_TRUE(says(error_after(R"("bytes": 307200)", R"("bytes": -1)"), "bytes"));
}

TEST(Table, NamesADepthOfZero) {
  EXPECT_TRUE(says(error_after(R"("depth": 10)", R"("depth": 0)"), "depth"));
}

TEST(Table, RefusesAControlLoopWithoutATimerAndAPatternInAnotherType) {
  EXPECT_TRUE(says(error_after("5000000000", "0"), "control: needs a timer"));
  EXPECT_TRUE(says(error_after("sensor_msgs/Image", "nav_msgs/Path"), "verify: nav_msgs/Path"));
}

TEST(Table, NamesTheNodeAndTheFieldOfAnIndexThatIsOutOfRange) {
  EXPECT_EQ(error_after(R"("triggers": [1, 0])", R"("triggers": [1, 2])"),
            "node camera: triggers names endpoint 2 of 2");
  EXPECT_EQ(error_after(R"("latest": [1])", R"("latest": [5])"),
            "node camera: latest names endpoint 5 of 2");
  EXPECT_EQ(error_after(R"("publish": [0])", R"("publish": [1])"),
            "node camera: publish names endpoint 1 of 1");
}

TEST(Table, SaysWhereTheTextStopsBeingJson) {
  EXPECT_TRUE(says(error_after(R"("nodes":)", "nodes:"), "line 7"));
}

}  // namespace
}  // namespace rosbench
