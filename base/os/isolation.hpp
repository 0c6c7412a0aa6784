// Work in forked processes. Each gets a fresh SimGrid, and one that aborts harms nothing else.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace collsim {

/// What else run_in_processes may tell its caller.
struct Watchers {
  /// If set, a task that throws or dies is reported here, and the others go on.
  std::function<void(int, const std::string& reason)> failed{};
  /// Called at least twice a second.
  std::function<void()> tick{};
};

/// Runs tasks 0 to `count` - 1, each in its own process and `jobs` at a time, and calls `done`
/// here with what each returns. If one throws or dies, the others are ended and this throws.
void run_in_processes(int count, int jobs, const std::function<std::string(int)>& task,
                      const std::function<void(int, const std::string&)>& done,
                      const Watchers& watchers = {});

/// The cores that this process may use.
int usable_cores();

template <class Value>
  requires std::is_trivially_copyable_v<Value>
std::string to_bytes(const Value& value) {
  std::string bytes(sizeof value, '\0');
  std::memcpy(bytes.data(), &value, sizeof value);
  return bytes;
}

template <class Value>
  requires std::is_trivially_copyable_v<Value>
Value from_bytes(const std::string& bytes) {
  Value value{};
  std::memcpy(static_cast<void*>(&value), bytes.data(), std::min(bytes.size(), sizeof value));
  return value;
}

template <class Value>
  requires std::is_trivially_copyable_v<Value>
std::string list_to_bytes(const std::vector<Value>& values) {
  std::string bytes(values.size() * sizeof(Value), '\0');
  if (!values.empty()) std::memcpy(bytes.data(), values.data(), bytes.size());
  return bytes;
}

template <class Value>
  requires std::is_trivially_copyable_v<Value>
std::vector<Value> list_from_bytes(std::string_view bytes) {
  std::vector<Value> values(bytes.size() / sizeof(Value));
  bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(Value));
  return values;
}

/// The result of `task`, worked out in another process.
template <class Task>
auto run_isolated(const Task& task) {
  decltype(task()) result{};
  run_in_processes(
      1, 1, [&](int /*index*/) { return to_bytes(task()); },
      [&](int /*index*/, const std::string& bytes) {
        result = from_bytes<decltype(result)>(bytes);
      });
  return result;
}

}  // namespace collsim
