// What a C++ stack implements, and the main function that drives it through the probe contract.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "rosbench/node.hpp"
#include "rosbench/table.hpp"

namespace rosbench {

// Nodes and endpoints are added first, and timers just before spinning. The nodes outlive the
// stack, and the stack outlives the endpoints that it returns.
class Stack {
 public:
  virtual ~Stack() = default;

  virtual void add_node(Node& /*node*/) {}
  virtual std::unique_ptr<Publisher> advertise(Node& node, const EndpointRow& row) = 0;
  virtual std::unique_ptr<Endpoint> subscribe(Node& node, std::size_t subscription) = 0;
  // The harness asks for these only if stack.yaml offers them.
  virtual std::unique_ptr<Endpoint> add_server(Node& /*node*/, std::size_t /*server*/) {
    lacks("services");
  }
  virtual std::unique_ptr<Client> add_client(Node& /*node*/, std::size_t /*client*/) {
    lacks("services");
  }
  virtual Logger logger(Node& /*node*/) { lacks("logger"); }
  // What is in use, as the library itself names it.
  virtual Evidence evidence() const { return {}; }
  virtual void add_timer(Node& node, std::size_t callback, Nanos first_due) = 0;
  virtual void spin() = 0;
  // In place of spin(), again and again: handles what is ready, and does not wait.
  virtual void spin_now(Spin /*how*/) { lacks("other way to spin"); }
  // Called from another thread, again and again until spin() has returned.
  virtual void stop() = 0;

 private:
  [[noreturn]] static void lacks(const std::string& what) {
    throw std::invalid_argument("this probe has no " + what);
  }
};

// Of a team's own type.
struct TypeFacts {
  std::string fault;  // why it cannot be loaded, or empty
  bool has_header = false;
  bool holds_id = false;
  bool takes_size = false;
  std::size_t bytes = 0;  // serialized, when it is given no size
};

// The answer to --describe.
struct Description {
  std::string stack;
  std::vector<std::string> layouts;
  std::vector<std::string> executors;
  std::vector<std::string> types;  // empty when the stack sends bytes in place of any type
  TypeFacts (*examine)(const std::string& type) = nullptr;  // if it takes a team's own types
};

// Prints it, with the facts of each of `own_types`.
void describe(const Description& description, const std::vector<std::string>& own_types = {});

// Reports a fault and ends the process without unwinding: other threads may be in the middleware.
[[noreturn]] void fail(const std::exception& error);

using StackFactory = std::function<std::unique_ptr<Stack>(const Table&)>;

int probe_main(int argc, char** argv, const Description& description, const StackFactory& factory);

}  // namespace rosbench
