#include "rosbench/fields.hpp"

#include <algorithm>
#include <deque>
#include <limits>
#include <string>
#include <string_view>
#include <utility>

namespace rosbench {
namespace {

const Members* nested_in(const Member& member) {
  const bool nested = member.type_id_ == introspection::ROS_TYPE_MESSAGE;
  return nested ? static_cast<const Members*>(member.members_->data) : nullptr;
}

bool is_named(const Members& type, std::string_view space, std::string_view name) {
  return type.message_namespace_ == space && type.message_name_ == name;
}

bool is_header(const Member& member) {
  const Members* type = nested_in(member);
  return type != nullptr && !member.is_array_ && is_named(*type, "std_msgs::msg", "Header");
}

bool is_sequence(const Member& member) {
  return member.is_array_ && (member.array_size_ == 0 || member.is_upper_bound_);
}

std::size_t size_of_one(const Member& member) {
  const Members* type = nested_in(member);
  std::size_t size = type != nullptr ? type->size_of_ : sizeof(std::string);
  visit_number(member, [&](auto zero) { size = sizeof(zero); });
  return size;
}

class IdSearch {
 public:
  void walk(const Members& members, const Field& start) {
    for (std::size_t index = 0; index < members.member_count_; ++index) {
      const Member& member = members.members_[index];
      const std::size_t count = member.is_array_ ? member.array_size_ : 1;
      for (std::size_t n = 0; !is_sequence(member) && n < count && n < kIdBits; ++n) {
        add({&member, start.offset + member.offset_ + n * size_of_one(member), start.element});
      }
    }
  }

  void add(const Field& field) {
    const Member& member = *field.member;
    if (bits_ >= kIdBits) {
      return;
    }
    if (const Members* type = nested_in(member)) {
      walk(*type, field);
    } else if (const int bits = bits_of(member); bits > 0) {
      numbers_.push_back(field);
      bits_ += bits;
    } else if (is_text(member) && text_.empty() &&
               (member.string_upper_bound_ == 0 || member.string_upper_bound_ >= kIdDigits)) {
      text_.push_back(field);
    }
  }

  std::vector<Field> found() const { return bits_ >= kIdBits ? numbers_ : text_; }

 private:
  std::vector<Field> numbers_;
  std::vector<Field> text_;
  int bits_ = 0;
};

}  // namespace

int bits_of(const Member& member) {
  int bits = 0;
  visit_number(member, [&](auto zero) { bits = std::numeric_limits<decltype(zero)>::digits; });
  return std::min(bits, kIdBits);
}

bool is_text(const Member& member) { return member.type_id_ == introspection::ROS_TYPE_STRING; }

Field find_header(const Members& members) {
  const Member* end = members.members_ + members.member_count_;
  const Member* found = std::find_if(members.members_, end, is_header);
  return found != end ? Field{found, found->offset_, {}} : Field{};
}

std::vector<std::size_t> find_times(const Members& members) {
  if (is_named(members, "builtin_interfaces::msg", "Time")) {
    return {0};
  }
  std::vector<std::size_t> found;
  for (std::size_t index = 0; index < members.member_count_; ++index) {
    const Member& member = members.members_[index];
    const Members* type = nested_in(member);
    if (type == nullptr || is_sequence(member)) {
      continue;
    }
    for (const std::size_t offset : find_times(*type)) {
      for (std::size_t n = 0; n < (member.is_array_ ? member.array_size_ : 1); ++n) {
        found.push_back(member.offset_ + n * type->size_of_ + offset);
      }
    }
  }
  return found;
}

std::vector<std::size_t> find_times(const Field& sequence) {
  const Members* type = sequence.member != nullptr ? nested_in(*sequence.member) : nullptr;
  return type != nullptr ? find_times(*type) : std::vector<std::size_t>{};
}

Field find_payload(const Members& members) {
  Field text;
  for (std::deque<std::pair<const Members*, std::size_t>> waiting{{&members, 0}}; !waiting.empty();
       waiting.pop_front()) {
    const auto [type, start] = waiting.front();
    for (std::size_t index = 0; index < type->member_count_; ++index) {
      const Member& member = type->members_[index];
      const Field field{&member, start + member.offset_, {}};
      if (member.is_array_ && member.array_size_ == 0) {
        return field;
      }
      if (member.is_array_ || is_header(member)) {
        continue;
      }
      if (const Members* nested = nested_in(member)) {
        waiting.emplace_back(nested, field.offset);
      } else if (is_text(member) && member.string_upper_bound_ == 0 && text.member == nullptr) {
        text = field;
      }
    }
  }
  return text;
}

std::vector<Field> find_id(const Members& members, const Field& payload, std::size_t count) {
  IdSearch search;
  search.walk(members, {});
  if (payload.member != nullptr && payload.member->is_array_) {
    for (std::size_t element = 0; element < count && element < kIdBits; ++element) {
      search.add({payload.member, 0, element});
    }
  }
  return search.found();
}

}  // namespace rosbench
