#include <gtest/gtest.h>

#include <optional>
#include <utility>
#include <vector>

#include "fixtures.hpp"
#include "rosbench/node.hpp"

namespace rosbench {
namespace {

using Ids = std::vector<MessageId>;
using Kinds = std::vector<Kind>;

constexpr std::uint32_t kClient = 7;
constexpr std::uint32_t kServer = 8;
constexpr Nanos kPeriod = 100;

struct SpyClient : Client {
  std::size_t matched() const override { return 1; }

  const void* prepare(MessageId id) override {
    prepared = id;
    return &prepared;
  }

  void send() override { sent.push_back(prepared); }

  std::size_t prune(Nanos age) override {
    ages.push_back(age);
    return 3;
  }

  MessageId prepared = 0;
  Ids sent;
  std::vector<Nanos> ages;
};

// A node whose timer calls one service, and whose second callback serves another.
class CallsTest : public testing::Test {
 protected:
  void start(Carrier carrier, Nanos work_ns = 0) {
    NodeRow row;
    row.publishers.resize(2);
    row.subscriptions.resize(2);
    row.callbacks.resize(2);
    row.callbacks[0].period_ns = kPeriod;
    row.callbacks[0].call = {0};
    row.callbacks[1].work_ns = work_ns;
    row.clients = {{kClient, {}, 1, carrier, 1000 * kNanosPerSecond, 0, 0, 0}};
    row.servers = {{kServer, {}, 1, carrier, 0, 1, 1, 1}};
    node.emplace(std::move(row), recorder);
    node->attach(requests);
    node->attach(replies);
    if (carrier != Carrier::kTopics) {
      node->attach(0, native);
    }
    node->start({0, 100 * kPeriod});
  }

  Kinds kinds() const {
    Kinds found;
    for (std::size_t index = 0; index < recorder.count(); ++index) {
      found.push_back(recorder[index].kind);
    }
    return found;
  }

  RecordFile file{bytes_for(100)};
  Recorder recorder{file.fd()};
  SpyClient native;
  SpyClient requests;
  SpyClient replies;
  std::optional<Node> node;
};

TEST_F(CallsTest, CallsAreNumberedInOrderEvenWhenTicksAreSkipped) {
  start(Carrier::kService);
  node->on_tick(0, 0);
  node->on_tick(0, 5 * kPeriod);
  EXPECT_EQ(native.sent, (Ids{make_id(kClient, 0), make_id(kClient, 1)}));
  EXPECT_TRUE(requests.sent.empty());
}

TEST_F(CallsTest, AClientPrunesOnceATimeoutAndTheCountIsRecorded) {
  start(Carrier::kService);
  node->on_tick(0, 0);
  node->on_tick(0, kPeriod);
  EXPECT_EQ(native.ages, std::vector<Nanos>{1000 * kNanosPerSecond});
  EXPECT_EQ(kinds(), (Kinds{Kind::kTick, Kind::kPruned, Kind::kCall, Kind::kTick, Kind::kCall}));
  EXPECT_EQ(recorder[1].detail, 3U);
}

TEST_F(CallsTest, WorkAndFillingTheReplyLieBetweenTheServersTwoStamps) {
  constexpr Nanos kWork = 1'000'000;
  start(Carrier::kService, kWork);
  Nanos filled_at = 0;
  node->on_request(0, 5);
  node->answer(0, 5, [&] { filled_at = now(); });
  ASSERT_EQ(kinds(), (Kinds{Kind::kRequest, Kind::kAnswer}));
  EXPECT_GE(filled_at - recorder[0].time, kWork);
  EXPECT_GE(recorder[1].time, filled_at);
}

TEST_F(CallsTest, ARequestOnATopicIsAnsweredUnderItsOwnId) {
  start(Carrier::kTopics);
  node->on_message(1, make_message(99, 4));
  EXPECT_EQ(replies.sent, Ids{make_id(99, 4)});
  EXPECT_EQ(kinds(), (Kinds{Kind::kRequest, Kind::kAnswer}));
}

TEST_F(CallsTest, AClientOnTopicsIgnoresTheRepliesToOthers) {
  start(Carrier::kTopics);
  node->on_tick(0, 0);
  node->on_message(0, make_message(kClient + 1, 0));
  node->on_message(0, make_message(kClient, 0));
  EXPECT_EQ(requests.sent, Ids{make_id(kClient, 0)});
  EXPECT_EQ(kinds(), (Kinds{Kind::kTick, Kind::kCall, Kind::kReply}));
}

}  // namespace
}  // namespace rosbench
