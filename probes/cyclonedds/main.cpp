// Raw Cyclone DDS: the graph's sizes, rates and QoS, with no ROS.
#include <dds/dds.h>

#include <array>
#include <cstddef>
#include <stdexcept>

#include "rosbench/raw_stack.hpp"

namespace rosbench {
namespace {

dds_return_t check(dds_return_t result, const char* action) {
  if (result < 0) {
    throw std::runtime_error(std::string(action) + ": " + dds_strretcode(result));
  }
  return result;
}

// `struct { uint64 id; sequence<octet> payload; }`, described by hand so that no IDL compiler is
// needed.
struct Sample {
  std::uint64_t id;
  dds_sequence_t payload;
};

constexpr std::uint32_t op(std::uint32_t code, std::uint32_t type, std::uint32_t subtype = 0) {
  return code | type | subtype;
}

constexpr std::array<std::uint32_t, 5> kOps{op(DDS_OP_ADR, DDS_OP_TYPE_8BY), offsetof(Sample, id),
                                            op(DDS_OP_ADR, DDS_OP_TYPE_SEQ, DDS_OP_SUBTYPE_1BY),
                                            offsetof(Sample, payload), DDS_OP_RTS};

const dds_topic_descriptor_t kType{sizeof(Sample),
                                   alignof(Sample),
                                   0,
                                   0,
                                   "rosbench::Sample",
                                   nullptr,
                                   3,
                                   kOps.data(),
                                   "",
                                   {},
                                   {},
                                   0};

using Qos = std::unique_ptr<dds_qos_t, decltype(&dds_delete_qos)>;

Qos qos_of(const TopicRow& topic) {
  Qos qos(dds_create_qos(), dds_delete_qos);
  const auto kind = topic.reliable ? DDS_RELIABILITY_RELIABLE : DDS_RELIABILITY_BEST_EFFORT;
  dds_qset_reliability(qos.get(), kind, DDS_INFINITY);
  const auto history = topic.keep_all ? DDS_HISTORY_KEEP_ALL : DDS_HISTORY_KEEP_LAST;
  const auto depth = topic.keep_all ? DDS_LENGTH_UNLIMITED : static_cast<std::int32_t>(topic.depth);
  dds_qset_history(qos.get(), history, depth);
  if (topic.transient_local) {
    dds_qset_durability(qos.get(), DDS_DURABILITY_TRANSIENT_LOCAL);
    // Cyclone takes what it keeps for late readers from here, and not from the history.
    dds_qset_durability_service(qos.get(), 0, history, depth, DDS_LENGTH_UNLIMITED,
                                DDS_LENGTH_UNLIMITED, DDS_LENGTH_UNLIMITED);
  }
  if (topic.manual_liveliness) {
    dds_qset_liveliness(qos.get(), DDS_LIVELINESS_MANUAL_BY_TOPIC, DDS_INFINITY);
  }
  return qos;
}

class Writer : public RawPublisher {
 public:
  Writer(dds_entity_t participant, dds_entity_t name, const TopicRow& topic)
      : RawPublisher(topic),
        writer_(check(dds_create_writer(participant, name, qos_of(topic).get(), nullptr),
                      "creating a writer")) {}

  std::size_t matched() const override {
    dds_publication_matched_status_t status{};
    check(dds_get_publication_matched_status(writer_, &status), "counting readers");
    return status.current_count;
  }

  void send() override {
    RawSample raw = take_prepared();
    const auto size = static_cast<std::uint32_t>(raw.payload.size());
    const Sample sample{raw.id, {size, size, raw.payload.data(), false}};
    check(dds_write(writer_, &sample), "writing");
  }

 private:
  dds_entity_t writer_;
};

class Reader : public Endpoint {
 public:
  Reader(Node& node, std::size_t index) : node_(node), index_(index) {}
  ~Reader() override { dds_delete(reader_); }

  void open(dds_entity_t participant, dds_entity_t name, std::function<void(std::size_t)> post) {
    post_ = std::move(post);
    const std::unique_ptr<dds_listener_t, decltype(&dds_delete_listener)> listener(
        dds_create_listener(this), dds_delete_listener);
    dds_lset_data_available(listener.get(), [](dds_entity_t /*reader*/, void* self) {
      static_cast<Reader*>(self)->post_(1);
    });
    const Qos qos = qos_of(node_.row().subscriptions[index_].topic);
    reader_ =
        check(dds_create_reader(participant, name, qos.get(), listener.get()), "creating a reader");
  }

  std::size_t matched() const override {
    dds_subscription_matched_status_t status{};
    check(dds_get_subscription_matched_status(reader_, &status), "counting writers");
    return status.current_count;
  }

  void take() {
    const auto sample = std::make_shared<Owned>();
    void* place = static_cast<Sample*>(sample.get());
    dds_sample_info_t info{};
    if (check(dds_take(reader_, &place, &info, 1, 1), "taking") > 0 && info.valid_data) {
      node_.on_message(index_, {sample->id, sample->payload._buffer, false, sample});
    }
  }

 private:
  struct Owned : Sample {
    Owned() : Sample{} {}
    ~Owned() { dds_free(payload._buffer); }
    Owned(const Owned&) = delete;
    Owned& operator=(const Owned&) = delete;
  };

  Node& node_;
  std::size_t index_;
  std::function<void(std::size_t)> post_;
  dds_entity_t reader_ = 0;
};

class CycloneStack : public RawStack {
 public:
  explicit CycloneStack(const Table& table)
      : RawStack(table),
        participant_(check(dds_create_participant(domain_id(), nullptr, nullptr),
                           "creating a participant")) {}
  ~CycloneStack() override { dds_delete(participant_); }

  std::unique_ptr<Publisher> advertise(Node& /*node*/, const EndpointRow& row) override {
    return std::make_unique<Writer>(participant_, topic_of(row.topic), row.topic);
  }

  std::unique_ptr<Endpoint> subscribe(Node& node, std::size_t subscription) override {
    const TopicRow& topic = node.row().subscriptions[subscription].topic;
    auto reader = std::make_unique<Reader>(node, subscription);
    reader->open(participant_, topic_of(topic),
                 on_event(topic, [each = reader.get()] { each->take(); }));
    return reader;
  }

 private:
  dds_entity_t topic_of(const TopicRow& row) const {
    return check(dds_create_topic(participant_, &kType, topic_name(row).c_str(), nullptr, nullptr),
                 "creating a topic");
  }

  dds_entity_t participant_;
};

}  // namespace
}  // namespace rosbench

int main(int argc, char** argv) {
  return rosbench::probe_main(
      argc, argv, {"cyclonedds", {"per-node", "single"}, {}, {}},
      [](auto& table) { return std::make_unique<rosbench::CycloneStack>(table); });
}
