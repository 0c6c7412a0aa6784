// Work in forked processes. Each gets a fresh SimGrid, and one that aborts harms nothing else.
#pragma once

#include <cstring>
#include <functional>
#include <string>
#include <type_traits>

namespace collsim {

/// Runs tasks 0 to `count` - 1, each in its own process and `jobs` at a time, and calls `done`
/// here with what each returns. If one throws or dies, the others are ended and this throws.
void run_in_processes(int count, int jobs, const std::function<std::string(int)>& task,
                      const std::function<void(int, const std::string&)>& done);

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
