// Runs tasks in forked processes. Each task gets a fresh SimGrid, and a task that aborts harms no
// other.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace collsim {

/// Optional callbacks of run_in_processes.
struct TaskCallbacks {
  /// If set, is called for a task that throws or dies, and the other tasks continue.
  std::function<void(int, const std::string& reason)> failed{};
  /// If set, is called at least twice a second.
  std::function<void()> tick{};
};

/// Runs tasks 0 to `count` - 1, each in its own process and `jobs` at a time. Calls `done` in this
/// process with each task's result. If a task throws or dies and `callbacks.failed` is not set,
/// kills the other tasks and throws.
void run_in_processes(int count, int jobs, const std::function<std::string(int)>& task,
                      const std::function<void(int, const std::string&)>& done,
                      const TaskCallbacks& callbacks = {});

/// Returns the number of cores that this process may use.
int usable_cores();

/// Serialises a plain value as a task's result. from_bytes is the inverse.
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

/// Serialises a list of plain values. list_from_bytes is the inverse.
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

/// Runs `task` in a forked process, and returns its result.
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
