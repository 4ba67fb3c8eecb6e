// CDR, through the RMW in use and ROS's own generated type support.
#pragma once

#include <rmw/error_handling.h>
#include <rmw/rmw.h>

#include <rosidl_typesupport_cpp/message_type_support.hpp>
#include <stdexcept>

#include "samples.hpp"

namespace rosbench {

template <class Message>
class Cdr {
 public:
  Cdr() {
    const rcutils_allocator_t allocator = rcutils_get_default_allocator();
    check(rmw_serialized_message_init(&buffer_, 0, &allocator));
  }
  ~Cdr() { std::ignore = rmw_serialized_message_fini(&buffer_); }
  Cdr(const Cdr&) = delete;
  Cdr& operator=(const Cdr&) = delete;

  Bytes write(const Message& values) {
    written_ = values;
    check(rmw_serialize(&written_, type_, &buffer_));
    return {buffer_.buffer, buffer_.buffer_length};
  }

  uint64_t read(Bytes bytes) {
    const rmw_serialized_message_t view{const_cast<uint8_t*>(bytes.data), bytes.size, bytes.size,
                                        buffer_.allocator};
    check(rmw_deserialize(&view, type_, &read_));
    return checksum_of(read_);
  }

 private:
  static void check(rmw_ret_t status) {
    if (status != RMW_RET_OK) {
      throw std::runtime_error(rmw_get_error_string().str);
    }
  }

  const rosidl_message_type_support_t* type_ =
      rosidl_typesupport_cpp::get_message_type_support_handle<Message>();
  rmw_serialized_message_t buffer_ = rmw_get_zero_initialized_serialized_message();
  Message written_;
  Message read_;
};

}  // namespace rosbench
