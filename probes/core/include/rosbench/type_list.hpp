// From a type's name in a table to the C++ type. A list of types is a struct with a static
// for_each(visit), which calls visit(name, TypeTag<T>{}) for each.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace rosbench {

template <typename T>
struct TypeTag {
  using Type = T;
};

template <typename Types>
std::vector<std::string> names_of() {
  std::vector<std::string> names;
  Types::for_each([&](const char* name, auto /*tag*/) { names.emplace_back(name); });
  return names;
}

template <typename Types>
bool is_one_of(const std::string& type) {
  bool found = false;
  Types::for_each([&](const char* name, auto /*tag*/) { found = found || type == name; });
  return found;
}

// What `make` returns for the tag of the type that `type` names.
template <typename Types, typename Base, typename Make>
std::unique_ptr<Base> made_for(const std::string& type, const Make& make) {
  std::unique_ptr<Base> made;
  Types::for_each([&](const char* name, auto tag) {
    if (type == name) {
      made = make(tag);
    }
  });
  if (!made) {
    throw std::invalid_argument("unknown type " + type);
  }
  return made;
}

// Builds an Implementation<T> for the T that `type` names.
template <typename Types, typename Base, template <typename> class Implementation,
          typename... Arguments>
std::unique_ptr<Base> make_one_of(const std::string& type, Arguments&... arguments) {
  return made_for<Types, Base>(type, [&](auto tag) {
    return std::make_unique<Implementation<typename decltype(tag)::Type>>(arguments...);
  });
}

}  // namespace rosbench
