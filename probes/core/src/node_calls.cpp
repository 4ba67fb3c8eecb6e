// The part of the interpreter that makes and answers calls.
#include "rosbench/node.hpp"

namespace rosbench {

void Node::number_calls_from(std::uint32_t sequence) {
  for (ClientState& client : clients_) {
    client.next_sequence = sequence;
  }
}

void Node::call(std::size_t client) {
  const ServiceRow& row = row_.clients[client];
  ClientState& state = clients_[client];
  Publisher& sender = state.native != nullptr ? *state.native : *publishers_[row.publisher];
  if (const Nanos time = now(); state.native != nullptr && time >= state.next_pruning) {
    state.next_pruning = time + row.timeout_ns;
    if (const std::size_t pruned = state.native->prune(row.timeout_ns); pruned > 0) {
      recorder_.record(Kind::kPruned, {time, 0, pruned, row.id, 0});
    }
  }
  const MessageId id = make_id(row.id, state.next_sequence++);
  sender.prepare(id);
  recorder_.record(Kind::kCall, {now(), id, 0, row.id, 0});
  sender.send();
}

void Node::on_request(std::size_t server, MessageId id) {
  recorder_.record(Kind::kRequest, {now(), id, 0, row_.servers[server].id, 0});
  handle(Kind::kRequest, "request", id);
}

void Node::work_for(std::size_t server) {
  const std::size_t callback = row_.servers[server].callback;
  run(callback, callbacks_[callback].next_sequence++, nullptr);
}

void Node::on_accepted(std::size_t client, MessageId id) {
  recorder_.record(Kind::kAccepted, {now(), id, 0, row_.clients[client].id, 0});
}

void Node::on_reply(std::size_t client, MessageId id) {
  recorder_.record(Kind::kReply, {now(), id, 0, row_.clients[client].id, 0});
  handle(Kind::kReply, "reply", id);
}

// As in a ROS 2 service, all clients share one topic of replies, and each picks out its own.
void Node::on_carried(const SubscriptionState& state, MessageId id) {
  if (state.server) {
    Publisher& replies = *publishers_[row_.servers[*state.server].publisher];
    on_request(*state.server, id);
    answer(*state.server, id, [&] { replies.prepare(id); });
    replies.send();
  } else if (publisher_of(id) == row_.clients[*state.client].id) {
    on_reply(*state.client, id);
  }
}

}  // namespace rosbench
