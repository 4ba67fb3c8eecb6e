// A publisher shares its ring, and a subscription shares its process's doorbell.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <list>
#include <memory>
#include <utility>

#include "../floor/payload.hpp"
#include "doorbell.hpp"
#include "memory.hpp"
#include "ring.hpp"
#include "rosbench/node.hpp"

namespace rosbench {

inline Doorbell& doorbell_in(const Memory& memory) {
  return *static_cast<Doorbell*>(memory.mapping.get());
}

class FutexPublisher : public Publisher {
 public:
  FutexPublisher(Roster& roster, const TopicRow& topic)
      : roster_(roster),
        bytes_(topic.bytes),
        memory_(make_memory(Ring::bytes_for(bytes_, Ring::slots_for(bytes_, topic.depth)))),
        ring_(memory_.mapping.get(), memory_.bytes, bytes_),
        lookout_(roster, topic.name, Role::kSubscription) {
    roster.join(topic.name, Role::kPublisher, memory_.file.get());
  }

  std::size_t matched() const override {
    meet_newcomers();
    return readers_.size();
  }

  const void* prepare(MessageId id) override {
    return std::memset(ring_.begin(id), kFillByte, bytes_);
  }

  void send() override {
    ring_.commit();
    meet_newcomers();
    for (const Reader& reader : readers_) {
      doorbell_in(reader.memory).ring();
    }
  }

 private:
  struct Reader {
    std::size_t member;
    Memory memory;
  };

  void meet_newcomers() const {
    for (const Member& member : lookout_.newcomers()) {
      readers_.remove_if([this](const Reader& each) { return !roster_.alive(each.member); });
      if (auto memory = memory_of(roster_, member)) {
        readers_.push_back({member.index, std::move(*memory)});
      }
    }
  }

  const Roster& roster_;
  std::size_t bytes_;
  Memory memory_;
  Ring ring_;
  mutable Lookout lookout_;
  mutable std::list<Reader> readers_;
};

class FutexSubscription : public Endpoint {
 public:
  FutexSubscription(Roster& roster, const Memory& doorbell, Node& node, std::size_t subscription)
      : roster_(roster),
        node_(node),
        subscription_(subscription),
        topic_(node.row().subscriptions[subscription].topic),
        member_(roster.join(topic_.name, Role::kSubscription, doorbell.file.get())),
        lookout_(roster, topic_.name, Role::kPublisher) {
    meet_newcomers();
  }

  std::size_t matched() const override {
    meet_newcomers();
    return writers_.size();
  }

  bool has_work() const {
    return lookout_.has_news() || !std::all_of(writers_.begin(), writers_.end(), is_drained);
  }

  // At most one message from each publisher, so that none starves another or a timer.
  void deliver() {
    meet_newcomers();
    for (Writer& writer : writers_) {
      if (is_drained(writer)) {
        continue;
      }
      Buffer& payload = writable(payload_, topic_.bytes);
      if (const auto id = writer.ring.take(writer.cursor, payload.data())) {
        node_.on_message(subscription_, {*id, payload.data(), false, payload_});
      }
    }
  }

 private:
  struct Writer {
    std::size_t member;
    Mapping mapping;
    Ring ring;
    std::uint64_t cursor;
  };

  static bool is_drained(const Writer& writer) { return writer.cursor == writer.ring.committed(); }

  void meet_newcomers() const {
    for (const Member& member : lookout_.newcomers()) {
      writers_.remove_if(
          [this](const Writer& each) { return !roster_.alive(each.member) && is_drained(each); });
      if (const auto memory = memory_of(roster_, member)) {
        const Ring ring(memory->mapping.get(), memory->bytes, topic_.bytes);
        // What was published before this subscription joined is not for it.
        const std::uint64_t cursor = member.index < member_ ? ring.committed() : 0;
        writers_.push_back({member.index, memory->mapping, ring, cursor});
      }
    }
  }

  const Roster& roster_;
  Node& node_;
  std::size_t subscription_;
  const TopicRow& topic_;
  std::size_t member_;
  std::shared_ptr<Buffer> payload_;
  mutable Lookout lookout_;
  mutable std::list<Writer> writers_;
};

}  // namespace rosbench
