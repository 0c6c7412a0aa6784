// A mock GPU, for testing the staging logic on any host.
#pragma once

#include <sys/mman.h>

#include <atomic>
#include <condition_variable>
#include <cstring>
#include <deque>
#include <map>
#include <mutex>
#include <random>

#include "validation/memory/device.hpp"

namespace collsim::real::test {

/// Each queue has a thread that works late and at an uneven pace. As with a GPU, the host faults if
/// it touches the device's memory.
class DelayedDevice : public Device {
 public:
  DelayedDevice() {
    for (Queue& queue : queues_) queue.thread = std::thread([this, &queue] { serve(queue); });
  }
  ~DelayedDevice() override {
    for (int queue = 0; queue < queues; ++queue) enqueue(queue, {});
    for (Queue& queue : queues_) queue.thread.join();
  }

  std::string name() const override { return "a stand-in"; }
  bool is_host() const override { return false; }

  // The returned address is in pages that cannot be read. The data lies in as many pages after
  // those.
  Memory allocate(std::size_t bytes) override {
    const std::size_t half = ((bytes / 65'536) + 1) * 65'536;
    auto* start = static_cast<std::byte*>(
        mmap(nullptr, 2 * half, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(start + half, half, PROT_READ | PROT_WRITE);
    halves_[start] = half;
    return {start, [this, half](std::byte* block) {
              drain();
              halves_.erase(block);
              munmap(block, 2 * half);
            }};
  }
  Memory allocate_pinned(std::size_t bytes) override {
    return {new std::byte[bytes + 1], [this](std::byte* block) {
              drain();
              delete[] block;
            }};
  }

  void copy(int queue, std::byte* to, const std::byte* from, std::size_t bytes) override {
    enqueue(queue, [to = backing_address(to), from = backing_address(from), bytes] {
      std::memcpy(to, from, bytes);
    });
  }
  void reduce(int queue, Reduction reduction, std::byte* out, const std::byte* a,
              const std::byte* b, std::size_t count) override {
    enqueue(queue, [=, out = backing_address(out), a = backing_address(a), b = backing_address(b)] {
      reduce_on_host(reduction, out, a, b, count);
    });
  }
  Event record(int queue) override {
    std::atomic<bool>& passed = events_.emplace_back();
    enqueue(queue, [&passed] { passed = true; });
    return &passed;
  }
  bool reached(Event event) override { return *static_cast<std::atomic<bool>*>(event); }

  /// Returns where the data of a device address lies. Other addresses are returned unchanged.
  std::byte* backing_address(const std::byte* address) const {
    auto* place = const_cast<std::byte*>(address);
    const auto after = halves_.upper_bound(place);
    if (after == halves_.begin()) return place;
    const auto& [start, half] = *std::prev(after);
    return std::less<>()(place, start + half) ? place + half : place;
  }

  /// An empty task ends the queue.
  void enqueue(int index, std::function<void()> task) {
    Queue& queue = queues_.at(index);
    const std::scoped_lock lock(mutex_);
    queue.tasks.push_back(std::move(task));
    queue.wake.notify_one();
  }

 private:
  struct Queue {
    std::deque<std::function<void()>> tasks;
    std::condition_variable wake;
    std::thread thread;
  };

  void drain() {
    for (int queue = 0; queue < queues; ++queue) wait(queue, {});
  }

  void serve(Queue& queue) {
    for (std::minstd_rand random(&queue - queues_.data() + 1);;) {
      std::unique_lock lock(mutex_);
      queue.wake.wait(lock, [&] { return !queue.tasks.empty(); });
      const std::function<void()> task = std::move(queue.tasks.front());
      queue.tasks.pop_front();
      lock.unlock();
      if (!task) return;
      if (random() % 8 == 0) std::this_thread::sleep_for(std::chrono::microseconds(random() % 200));
      task();
    }
  }

  std::mutex mutex_;
  std::array<Queue, queues> queues_;
  std::map<std::byte*, std::size_t> halves_;
  std::deque<std::atomic<bool>> events_;
};

}  // namespace collsim::real::test
