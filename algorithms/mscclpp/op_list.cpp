#include "algorithms/mscclpp/op_list.hpp"

namespace collsim::mscclpp {

void OpList::sync_threads() {
  if (std::exchange(moved_, false) || !waited_.empty()) ops().push_back({Opcode::nop});
  waited_.clear();
}

void OpList::add_counting(const SyncIds& ids, Opcode on_channels, Opcode on_semaphores) {
  for (const ChannelType type : {ChannelType::none, ChannelType::memory, ChannelType::port}) {
    const bool local = type == ChannelType::none;
    const int most = local ? max_semaphores_at_once : max_channels_at_once;
    for (int count = 0; const auto& [own_type, id] : ids) {
      if (own_type != type) continue;
      if (count++ % most == 0) ops().push_back({local ? on_semaphores : on_channels, type});
      if (local)
        ops().back().semaphores.push_back(id);
      else
        ops().back().channels.push_back(place_in(block_->channels[type], id));
    }
  }
}

void OpList::wait(const SyncIds& ids, bool relaxed) {
  // Two threads must not wait on one counter at once.
  if (std::ranges::find_first_of(ids, waited_) != ids.end()) sync_threads();
  add_counting(ids, relaxed ? Opcode::relaxed_wait : Opcode::wait, Opcode::acquire);
  waited_.insert(waited_.end(), ids.begin(), ids.end());
}

void OpList::signal(const SyncIds& ids, bool relaxed) {
  if (ids.empty()) return;
  sync_threads();
  add_counting(ids, relaxed ? Opcode::relaxed_signal : Opcode::signal, Opcode::release);
}

void OpList::move(std::vector<Op> more) {
  if (more.empty()) return;
  sync_threads();
  std::ranges::move(more, std::back_inserter(ops()));
  moved_ = true;
}

// The runtime flushes as many channels as the operation has destinations, so it gets empty ones.
void OpList::flush(const std::vector<int>& port_channels) {
  if (port_channels.empty()) return;
  sync_threads();
  for (int count = 0; const int id : port_channels) {
    if (count++ % max_channels_at_once == 0) ops().push_back({Opcode::flush, ChannelType::port});
    ops().back().channels.push_back(place_in(block_->channels[ChannelType::port], id));
    ops().back().destinations.push_back({.reach = BufferRef::Reach::remote, .size = 0});
  }
  moved_ = true;
}

void OpList::begin_loop(int chunks) {
  sync_threads();
  block_->ops.push_back({.code = Opcode::pipeline, .loop_chunks = chunks});
  looping_ = true;
}

// The threads meet at the end of each turn, so that they take their signals in the same order in
// all.
void OpList::end_loop() {
  if (!waited_.empty()) sync_threads();
  looping_ = false;
  moved_ = true;
}

}  // namespace collsim::mscclpp
