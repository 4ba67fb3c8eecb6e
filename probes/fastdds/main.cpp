// Raw Fast DDS: the graph's sizes, rates and QoS, set up as rmw_fastrtps sets them, with no ROS.
#include <cstring>
#include <fastdds/dds/domain/DomainParticipant.hpp>
#include <fastdds/dds/domain/DomainParticipantFactory.hpp>
#include <fastdds/dds/publisher/DataWriter.hpp>
#include <fastdds/dds/publisher/Publisher.hpp>
#include <fastdds/dds/subscriber/DataReader.hpp>
#include <fastdds/dds/subscriber/DataReaderListener.hpp>
#include <fastdds/dds/subscriber/SampleInfo.hpp>
#include <fastdds/dds/subscriber/Subscriber.hpp>
#include <map>
#include <stdexcept>

#include "rosbench/arrivals.hpp"
#include "rosbench/raw_stack.hpp"

namespace rosbench {
namespace {

namespace dds = eprosima::fastdds::dds;
namespace rtps = eprosima::fastrtps::rtps;

template <typename T>
T* created(T* entity, const char* what) {
  if (entity == nullptr) {
    throw std::runtime_error(std::string("Fast DDS could not create ") + what);
  }
  return entity;
}

// The little-endian CDR of `struct { uint64 id; sequence<octet> payload; }`.
class SampleType : public dds::TopicDataType {
 public:
  SampleType() {
    setName("rosbench::Sample");
    m_typeSize = sizeof(Header);
    m_isGetKeyDefined = false;
  }

  using TopicDataType::getSerializedSizeProvider;
  using TopicDataType::serialize;

  bool serialize(void* data, rtps::SerializedPayload_t* wire) override {
    const auto& sample = *static_cast<RawSample*>(data);
    const Header header{0x0100, sample.id, static_cast<std::uint32_t>(sample.payload.size())};
    wire->length = sizeof(header) + header.size;
    wire->encapsulation = CDR_LE;
    std::memcpy(wire->data, &header, sizeof(header));
    std::memcpy(wire->data + sizeof(header), sample.payload.data(), header.size);
    return true;
  }

  bool deserialize(rtps::SerializedPayload_t* wire, void* data) override {
    Header header{};
    if (wire->length >= sizeof(header)) {
      std::memcpy(&header, wire->data, sizeof(header));
    }
    if (wire->length < sizeof(header) + header.size) {
      return false;
    }
    const std::uint8_t* bytes = wire->data + sizeof(header);
    *static_cast<RawSample*>(data) = {header.id, Buffer(bytes, bytes + header.size)};
    return true;
  }

  std::function<std::uint32_t()> getSerializedSizeProvider(void* data) override {
    return [data] { return sizeof(Header) + static_cast<RawSample*>(data)->payload.size(); };
  }

  void* createData() override { return new RawSample(); }
  void deleteData(void* data) override { delete static_cast<RawSample*>(data); }
  bool getKey(void* /*data*/, rtps::InstanceHandle_t* /*key*/, bool /*md5*/) override {
    return false;
  }

 private:
  struct [[gnu::packed]] Header {
    std::uint32_t encapsulation;
    std::uint64_t id;
    std::uint32_t size;
  };
};

template <typename Qos>
Qos with_topics_qos(Qos qos, const TopicRow& topic) {
  qos.reliability().kind =
      topic.reliable ? dds::RELIABLE_RELIABILITY_QOS : dds::BEST_EFFORT_RELIABILITY_QOS;
  qos.durability().kind =
      topic.transient_local ? dds::TRANSIENT_LOCAL_DURABILITY_QOS : dds::VOLATILE_DURABILITY_QOS;
  qos.liveliness().kind =
      topic.manual_liveliness ? dds::MANUAL_BY_TOPIC_LIVELINESS_QOS : dds::AUTOMATIC_LIVELINESS_QOS;
  qos.history().kind = topic.keep_all ? dds::KEEP_ALL_HISTORY_QOS : dds::KEEP_LAST_HISTORY_QOS;
  qos.history().depth = static_cast<std::int32_t>(topic.depth);
  auto& limits = qos.resource_limits();
  limits.max_samples_per_instance = std::max(limits.max_samples_per_instance, qos.history().depth);
  limits.max_samples = std::max(limits.max_samples, qos.history().depth);
  limits.max_instances = 1;
  qos.endpoint().history_memory_policy = rtps::PREALLOCATED_WITH_REALLOC_MEMORY_MODE;
  qos.data_sharing().off();
  return qos;
}

class Writer : public RawPublisher {
 public:
  Writer(dds::Publisher& parent, dds::Topic* name, const TopicRow& topic)
      : RawPublisher(topic),
        parent_(parent),
        writer_(created(parent.create_datawriter(
                            name, with_topics_qos(parent.get_default_datawriter_qos(), topic)),
                        "a writer")) {}
  ~Writer() override { parent_.delete_datawriter(writer_); }

  std::size_t matched() const override {
    dds::PublicationMatchedStatus status;
    writer_->get_publication_matched_status(status);
    return static_cast<std::size_t>(status.current_count);
  }

  void send() override {
    RawSample sample = take_prepared();
    if (!writer_->write(&sample)) {
      throw std::runtime_error("Fast DDS refused a write");
    }
  }

 private:
  dds::Publisher& parent_;
  dds::DataWriter* writer_;
};

class Reader : public Endpoint, dds::DataReaderListener {
 public:
  Reader(dds::Subscriber& parent, Node& node, std::size_t index)
      : parent_(parent), node_(node), index_(index) {}
  ~Reader() override { parent_.delete_datareader(reader_); }

  void open(dds::Topic* name, std::function<void(std::size_t)> listener) {
    listener_ = std::move(listener);
    const auto qos = with_topics_qos(parent_.get_default_datareader_qos(),
                                     node_.row().subscriptions[index_].topic);
    reader_ = created(parent_.create_datareader(name, qos, this, dds::StatusMask::data_available()),
                      "a reader");
  }

  std::size_t matched() const override {
    dds::SubscriptionMatchedStatus status;
    reader_->get_subscription_matched_status(status);
    return static_cast<std::size_t>(status.current_count);
  }

  void take() {
    arrivals_.serve();
    auto sample = std::make_shared<RawSample>();
    dds::SampleInfo info;
    if (reader_->take_next_sample(sample.get(), &info) == ReturnCode_t::RETCODE_OK &&
        info.valid_data) {
      node_.on_message(index_, received(std::move(sample)));
    }
  }

 private:
  // One call can stand for several samples, when a repair fills a gap.
  void on_data_available(dds::DataReader* reader) override {
    listener_(arrivals_.announce(reader->get_unread_count()));
  }

  dds::Subscriber& parent_;
  Node& node_;
  std::size_t index_;
  std::function<void(std::size_t)> listener_;
  Arrivals arrivals_;
  dds::DataReader* reader_ = nullptr;
};

class FastDdsStack : public RawStack {
 public:
  explicit FastDdsStack(const Table& table)
      : RawStack(table),
        participant_(
            created(factory()->create_participant(domain_id(), dds::PARTICIPANT_QOS_DEFAULT),
                    "a participant")),
        publisher_(
            created(participant_->create_publisher(dds::PUBLISHER_QOS_DEFAULT), "a publisher")),
        subscriber_(
            created(participant_->create_subscriber(dds::SUBSCRIBER_QOS_DEFAULT), "a subscriber")) {
    type_.register_type(participant_);
  }

  ~FastDdsStack() override {
    participant_->delete_contained_entities();
    factory()->delete_participant(participant_);
  }

  std::unique_ptr<Publisher> advertise(Node& /*node*/, const EndpointRow& row) override {
    return std::make_unique<Writer>(*publisher_, topic_of(row.topic), row.topic);
  }

  std::unique_ptr<Endpoint> subscribe(Node& node, std::size_t subscription) override {
    const TopicRow& topic = node.row().subscriptions[subscription].topic;
    auto reader = std::make_unique<Reader>(*subscriber_, node, subscription);
    reader->open(topic_of(topic), on_event(topic, [each = reader.get()] { each->take(); }));
    return reader;
  }

 private:
  // Loading first makes the harness's profile the default one.
  static dds::DomainParticipantFactory* factory() {
    auto* factory = dds::DomainParticipantFactory::get_instance();
    factory->load_profiles();
    return factory;
  }

  dds::Topic* topic_of(const TopicRow& row) {
    dds::Topic*& topic = topics_[row.name];
    if (topic == nullptr) {
      topic = created(participant_->create_topic(topic_name(row), type_.get_type_name(),
                                                 dds::TOPIC_QOS_DEFAULT),
                      "a topic");
    }
    return topic;
  }

  dds::TypeSupport type_{new SampleType()};
  dds::DomainParticipant* participant_;
  dds::Publisher* publisher_;
  dds::Subscriber* subscriber_;
  std::map<std::string, dds::Topic*> topics_;
};

}  // namespace
}  // namespace rosbench

int main(int argc, char** argv) {
  return rosbench::probe_main(
      argc, argv, {"fastdds", {"per-node", "single"}, {}, {}},
      [](auto& table) { return std::make_unique<rosbench::FastDdsStack>(table); });
}
