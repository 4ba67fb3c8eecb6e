// A subscription listens in the working folder, and each of its publishers connects to it.
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cstddef>
#include <list>
#include <string>
#include <utility>

#include "../floor/roster.hpp"
#include "frames.hpp"
#include "poller.hpp"
#include "rosbench/node.hpp"

namespace rosbench {

// Relative, so that it fits however long the folder's path is.
inline sockaddr_un address_of(std::size_t member) {
  sockaddr_un address{AF_UNIX, {}};
  ("floor-socket-" + std::to_string(member)).copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

inline Descriptor new_socket() {
  return Descriptor(checked(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket"));
}

// A publisher's connection. It is watched only while its socket is full.
class Outlet : public Handler {
 public:
  Outlet(Poller& poller, Descriptor socket, std::size_t depth)
      : poller_(poller), socket_(std::move(socket)), writer_(depth) {}
  ~Outlet() override { poller_.forget(socket_, *this); }

  bool closed() const { return state_ == Progress::kClosed; }
  void write(const Frame& frame) { enter(writer_.write(socket_.get(), frame)); }
  void on_ready() override { enter(writer_.flush(socket_.get())); }

 private:
  void enter(Progress state) {
    if (state != state_ && state == Progress::kBlocked) {
      poller_.watch(socket_, EPOLLOUT, *this);
    } else if (state != state_ && state_ == Progress::kBlocked) {
      poller_.forget(socket_, *this);
    }
    state_ = state;
  }

  Poller& poller_;
  Descriptor socket_;
  FrameWriter writer_;
  Progress state_ = Progress::kDone;
};

class SocketPublisher : public Publisher {
 public:
  SocketPublisher(Roster& roster, Poller& poller, const TopicRow& topic)
      : poller_(poller), topic_(topic), lookout_(roster, topic.name, Role::kSubscription) {
    roster.join(topic.name, Role::kPublisher, -1);
  }

  std::size_t matched() const override {
    connect_newcomers();
    return outlets_.size();
  }

  const void* prepare(MessageId id) override {
    return fill_frame(writable(frame_, frame_bytes(topic_.bytes)), id);
  }

  void send() override {
    connect_newcomers();
    for (Outlet& outlet : outlets_) {
      outlet.write(frame_);
    }
    outlets_.remove_if([](const Outlet& each) { return each.closed(); });
  }

 private:
  static constexpr std::size_t kSmallFrameBytes = 64 * std::size_t{1024};

  void connect_newcomers() const {
    for (const Member& member : lookout_.newcomers()) {
      Descriptor socket = new_socket();
      if (const std::size_t bytes = frame_bytes(topic_.bytes); bytes > kSmallFrameBytes) {
        const int room = static_cast<int>(bytes);  // doubled, and capped by net.core.wmem_max
        setsockopt(socket.get(), SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
      }
      const sockaddr_un address = address_of(member.index);
      if (connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0) {
        outlets_.emplace_back(poller_, std::move(socket), topic_.depth);
      } else {  // it has just gone, or is frozen with a full backlog
        checked(errno == ECONNREFUSED || errno == ENOENT || errno == EAGAIN ? 0 : -1, "connect");
      }
    }
  }

  Poller& poller_;
  TopicRow topic_;
  Frame frame_;
  mutable Lookout lookout_;
  mutable std::list<Outlet> outlets_;
};

// A subscription's connection.
class Inlet : public Handler {
 public:
  Inlet(Poller& poller, Descriptor socket, Node& node, std::size_t subscription)
      : poller_(poller),
        socket_(std::move(socket)),
        node_(node),
        subscription_(subscription),
        reader_(node.row().subscriptions[subscription].topic.bytes) {
    poller_.watch(socket_, EPOLLIN, *this);
  }

  bool closed() const { return !socket_.is_open(); }

  void on_ready() override {
    const Progress progress = reader_.read(socket_.get());
    if (progress == Progress::kDone) {
      node_.on_message(subscription_, reader_.message());
    } else if (progress == Progress::kClosed) {
      poller_.forget(socket_, *this);
      socket_ = Descriptor();
    }
  }

 private:
  Poller& poller_;
  Descriptor socket_;
  Node& node_;
  std::size_t subscription_;
  FrameReader reader_;
};

class SocketSubscription : public Endpoint, public Handler {
 public:
  SocketSubscription(Roster& roster, Poller& poller, Node& node, std::size_t subscription)
      : poller_(poller),
        node_(node),
        subscription_(subscription),
        lookout_(roster, topic(), Role::kPublisher) {
    roster.join(topic(), Role::kSubscription, -1, [this](std::size_t index) { listen_at(index); });
    poller_.watch(listener_, EPOLLIN, *this);
  }
  ~SocketSubscription() override { unlink(address_.sun_path); }

  // A publisher that is on the roster connects before it next sends.
  std::size_t matched() const override { return publishers_ += lookout_.newcomers().size(); }

  void on_ready() override {
    inlets_.remove_if([](const Inlet& each) { return each.closed(); });
    Descriptor socket(checked(accept(listener_.get(), nullptr, nullptr), "accept"));
    inlets_.emplace_back(poller_, std::move(socket), node_, subscription_);
  }

 private:
  const std::string& topic() const { return node_.row().subscriptions[subscription_].topic.name; }

  void listen_at(std::size_t member) {
    address_ = address_of(member);
    unlink(address_.sun_path);  // a process may have died while it was joining
    checked(bind(listener_.get(), reinterpret_cast<sockaddr*>(&address_), sizeof address_), "bind");
    checked(listen(listener_.get(), SOMAXCONN), "listen");
  }

  Poller& poller_;
  Node& node_;
  std::size_t subscription_;
  Descriptor listener_ = new_socket();
  sockaddr_un address_{};
  std::list<Inlet> inlets_;
  mutable Lookout lookout_;
  mutable std::size_t publishers_ = 0;
};

}  // namespace rosbench
