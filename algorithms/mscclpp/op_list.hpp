// Appends operations to one thread block of a plan.
#pragma once

#include <algorithm>
#include <vector>

#include "algorithms/mscclpp/document.hpp"

namespace collsim::mscclpp {

/// Channels and semaphores by their numbers on the GPU. Type `none` stands for semaphores.
using SyncIds = std::vector<std::pair<ChannelType, int>>;

/// Returns the place of `item` in `list`, after adding it if it is new.
template <class Item>
int place_in(std::vector<Item>& list, const Item& item) {
  const auto found = std::ranges::find(list, item);
  if (found != list.end()) return static_cast<int>(found - list.begin());
  list.push_back(item);
  return static_cast<int>(list.size()) - 1;
}

/// Only some threads of a block signal and wait, and the runtime lets the others run on. So this
/// puts a `nop`, at which they all meet, wherever an operation relies on those before it.
class OpList {
 public:
  explicit OpList(ThreadBlock& block) : block_(&block) {}

  void wait(const SyncIds& ids, bool relaxed = false);
  void signal(const SyncIds& ids, bool relaxed = false);
  /// Adds operations that do not depend on each other.
  void move(std::vector<Op> more);
  void flush(const std::vector<int>& port_channels);
  /// What is added between these two is the body of a loop over this many chunks.
  void begin_loop(int chunks);
  void end_loop();

 private:
  std::vector<Op>& ops() { return looping_ ? block_->ops.back().body : block_->ops; }
  void sync_threads();
  void add_counting(const SyncIds& ids, Opcode on_channels, Opcode on_semaphores);

  ThreadBlock* block_;
  bool looping_ = false;
  bool moved_ = false;  // since the threads last met
  SyncIds waited_;      // likewise
};

}  // namespace collsim::mscclpp
