// CDR as a publisher and a subscription on Fast DDS make it: the generated code, with the type's
// support looked up once. rmw_serialize and rmw_deserialize build that anew on every call.
#pragma once

#include <fastcdr/Cdr.h>
#include <rosidl_typesupport_fastrtps_cpp/message_type_support.h>

#include <rosidl_typesupport_cpp/message_type_support.hpp>
#include <rosidl_typesupport_fastrtps_cpp/identifier.hpp>
#include <stdexcept>
#include <vector>

#include "samples.hpp"

namespace rosbench {

template <class Message>
class FastCdr {
 public:
  FastCdr() {
    const auto* support = get_message_typesupport_handle(
        rosidl_typesupport_cpp::get_message_type_support_handle<Message>(),
        rosidl_typesupport_fastrtps_cpp::typesupport_identifier);
    if (support == nullptr) {
      throw std::runtime_error("sensor_msgs was built without Fast DDS's type support");
    }
    generated_ = static_cast<const message_type_support_callbacks_t*>(support->data);
  }

  Bytes write(const Message& values) {
    written_ = values;
    buffer_.resize(kEncapsulationBytes + generated_->get_serialized_size(&written_));
    const Bytes bytes{buffer_.data(), buffer_.size()};
    through(bytes, [this](Stream& stream) {
      stream.serialize_encapsulation();
      return generated_->cdr_serialize(&written_, stream);
    });
    return bytes;
  }

  uint64_t read(Bytes bytes) {
    through(bytes, [this](Stream& stream) {
      stream.read_encapsulation();
      return generated_->cdr_deserialize(stream, &read_);
    });
    return checksum_of(read_);
  }

 private:
  using Stream = eprosima::fastcdr::Cdr;
  static constexpr size_t kEncapsulationBytes = 4;

  template <class Use>
  static void through(Bytes bytes, const Use& use) {
    eprosima::fastcdr::FastBuffer buffer(reinterpret_cast<char*>(const_cast<uint8_t*>(bytes.data)),
                                         bytes.size);
#if __has_include(<fastcdr/CdrEncoding.hpp>)  // from release 2 on
    Stream stream(buffer, Stream::DEFAULT_ENDIAN, eprosima::fastcdr::CdrVersion::XCDRv1);
    stream.set_encoding_flag(eprosima::fastcdr::EncodingAlgorithmFlag::PLAIN_CDR);
#else
    Stream stream(buffer, Stream::DEFAULT_ENDIAN, Stream::DDS_CDR);
#endif
    if (!use(stream)) {
      throw std::runtime_error("Fast CDR refused the message");
    }
  }

  const message_type_support_callbacks_t* generated_;
  std::vector<uint8_t> buffer_;
  Message written_;
  Message read_;
};

}  // namespace rosbench
