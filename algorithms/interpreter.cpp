#include "algorithms/interpreter.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace collsim {

Interpreter::Interpreter(const Schedule& schedule, Rank rank, int slices, Transport& transport)
    : Interpreter(schedule, rank, slices, transport,
                  std::make_shared<Ports>(schedule.connections.size())) {}

Interpreter::Interpreter(const Interpreter& sibling, Rank rank)
    : Interpreter(*sibling.schedule_, rank, sibling.slices_, *sibling.transport_, sibling.ports_) {}

Interpreter::Interpreter(const Schedule& schedule, Rank rank, int slices, Transport& transport,
                         std::shared_ptr<Ports> ports)
    : schedule_(&schedule),
      program_(&schedule.programs[rank]),
      rank_(rank),
      slices_(slices),
      transport_(&transport),
      cursors_(program_->lanes.size()),
      ports_(std::move(ports)) {
  if (slices < 1) throw InputError("{} slices; there must be at least 1", slices);
  rewind();
}

void Interpreter::rewind() {
  unfinished_ = 0;
  for (const LaneId lane : cursors_.ids()) {
    cursors_[lane].slice = 0;
    cursors_[lane].operations = 0;
    if (program_->lanes[lane].size() == 0) {
      cursors_[lane].slice = slices_;
    } else {
      cursors_[lane].step = program_->lanes[lane].step(0);
      ++unfinished_;
    }
  }
}

void Interpreter::start() {
  for (const LaneId lane : cursors_.ids()) to_try_.push_back(lane);
  drain();
}

void Interpreter::restart() {
  rewind();
  start();
}

void Interpreter::message_arrived(ConnectionId connection) {
  change_port((*ports_)[connection].receiver, 1);
}

void Interpreter::slot_freed(ConnectionId connection) {
  change_port((*ports_)[connection].sender, -1);
}

void Interpreter::change_port(Port& port, int messages) {
  port.messages += messages;
  if (!port.watcher.valid()) return;
  to_try_.push_back(std::exchange(port.watcher, LaneId()));
  drain();
}

void Interpreter::finished(LaneId lane) {
  Cursor& cursor = cursors_[lane];
  // With thousands of lanes none is in the cache, and these three can be fetched side by side.
  __builtin_prefetch(&cursor.step.store);
  __builtin_prefetch(&cursor.operations);
  __builtin_prefetch(&program_->lanes[lane]);
  const ConnectionId received = cursor.step.receive;
  advance(lane);
  to_try_.push_back(lane);
  const auto earlier = std::ssize(to_try_);
  for (LaneId next = std::exchange(cursor.first_watcher, LaneId()); next.valid();
       next = cursors_[next].next_watcher) {
    to_try_.push_back(next);
  }
  std::reverse(to_try_.begin() + earlier, to_try_.end());
  if (received.valid()) transport_->release(received);
  drain();
}

void Interpreter::advance(LaneId lane) {
  Cursor& cursor = cursors_[lane];
  const Lane& steps = program_->lanes[lane];
  const int batch_start = cursor.slice - (cursor.slice % slices_per_batch);
  ++cursor.operations;
  if (++cursor.slice < std::min(batch_start + slices_per_batch, slices_)) return;
  if (++cursor.index < steps.size()) {
    cursor.slice = batch_start;
  } else {
    cursor.index = 0;
  }
  if (cursor.slice == slices_) {
    --unfinished_;
  } else if (steps.size() > 1) {
    cursor.step = steps.step(cursor.index);
  }
}

const StepRef* Interpreter::unmet_wait(const Cursor& cursor) const {
  const int in_batch = cursor.slice % slices_per_batch;
  const std::int64_t batch_start = cursor.slice - in_batch;
  const std::int64_t batch = std::min<std::int64_t>(slices_per_batch, slices_ - batch_start);
  for (const StepRef& wait : cursor.step.waits) {
    const std::int64_t position =
        (batch_start * program_->lanes[wait.lane].size()) + (wait.index * batch) + in_batch;
    if (cursors_[wait.lane].operations <= position) return &wait;
  }
  return nullptr;
}

// A lane is in one place at a time: in to_try_, watching one thing, or with the transport.
void Interpreter::try_lane(LaneId lane) {
  Cursor& cursor = cursors_[lane];
  if (cursor.slice == slices_) return;
  if (const StepRef* wait = unmet_wait(cursor)) {
    cursor.next_watcher = std::exchange(cursors_[wait->lane].first_watcher, lane);
    return;
  }
  Port* in = cursor.step.receive.valid() ? &(*ports_)[cursor.step.receive].receiver : nullptr;
  Port* out = cursor.step.send.valid() ? &(*ports_)[cursor.step.send].sender : nullptr;
  if (in != nullptr && in->messages == 0) {
    in->watcher = lane;
  } else if (out != nullptr && out->messages == connection_slots) {
    out->watcher = lane;
  } else {
    if (in != nullptr) --in->messages;
    if (out != nullptr) ++out->messages;
    transport_->perform({rank_, {lane, cursor.index}, &cursor.step, cursor.slice});
  }
}

// A loop, not recursion: a transport that finishes at once would otherwise exhaust the stack.
void Interpreter::drain() {
  if (draining_) return;
  draining_ = true;
  while (!to_try_.empty()) {
    const LaneId lane = to_try_.back();
    to_try_.pop_back();
    try_lane(lane);
  }
  draining_ = false;
}

std::vector<std::string> Interpreter::waiting() const {
  std::vector<std::string> lines;
  for (const LaneId lane : cursors_.ids()) {
    const Cursor& cursor = cursors_[lane];
    if (cursor.slice == slices_) continue;
    const auto watches = [&](ConnectionId connection, Port Ends::* end) {
      return connection.valid() && ((*ports_)[connection].*end).watcher == lane;
    };
    std::string cause = "its transport";
    if (const StepRef* wait = unmet_wait(cursor)) {
      cause = describe(rank_, *wait);
    } else if (watches(cursor.step.receive, &Ends::receiver)) {
      cause = fmt::format("a message from rank {}",
                          schedule_->connections[cursor.step.receive].from.value);
    } else if (watches(cursor.step.send, &Ends::sender)) {
      cause =
          fmt::format("a free slot to rank {}", schedule_->connections[cursor.step.send].to.value);
    }
    lines.push_back(fmt::format("{} waits for {}", describe(rank_, {lane, cursor.index}), cause));
  }
  return lines;
}

}  // namespace collsim
