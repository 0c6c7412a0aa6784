#include "algorithms/interpreter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/error.hpp"

namespace collsim {

static_assert(std::has_single_bit(unsigned{slices_per_batch}), "a mask finds a place in a batch");

Interpreter::Interpreter(const Schedule& schedule, Rank rank, int slices, Transport& transport)
    : Interpreter(schedule, rank, slices, transport,
                  std::make_shared<Endpoints>(schedule.connections.size())) {}

Interpreter::Interpreter(const Interpreter& sibling, Rank rank)
    : Interpreter(*sibling.schedule_, rank, sibling.slices_, *sibling.transport_,
                  sibling.endpoints_) {}

Interpreter::Interpreter(const Schedule& schedule, Rank rank, int slices, Transport& transport,
                         std::shared_ptr<Endpoints> endpoints)
    : schedule_(&schedule),
      program_(&schedule.programs[rank]),
      rank_(rank),
      slices_(slices),
      batch_(batch_of(schedule)),
      transport_(&transport),
      cursors_(program_->lanes.size()),
      endpoints_(std::move(endpoints)) {
  if (slices < 1) throw InputError("{} slices; there must be at least 1", slices);
  reset_cursors();
}

void Interpreter::reset_cursors() {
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
  for (const LaneId lane : cursors_.ids()) lanes_to_try_.push_back(lane);
  try_lanes();
}

void Interpreter::restart() {
  reset_cursors();
  start();
}

void Interpreter::message_arrived(ConnectionId connection) {
  add_messages((*endpoints_)[connection].receiver, 1);
}

void Interpreter::slot_freed(ConnectionId connection) {
  add_messages((*endpoints_)[connection].sender, -1);
}

void Interpreter::add_messages(Endpoint& endpoint, int messages) {
  endpoint.messages += messages;
  if (!endpoint.waiter.valid()) return;
  lanes_to_try_.push_back(std::exchange(endpoint.waiter, LaneId()));
  try_lanes();
}

void Interpreter::finished(LaneId lane) {
  Cursor& cursor = cursors_[lane];
  // With thousands of lanes these three loads miss the cache, so start them together.
  __builtin_prefetch(&cursor.step.store);
  __builtin_prefetch(&cursor.operations);
  __builtin_prefetch(&program_->lanes[lane]);
  const ConnectionId received = cursor.step.receive;
  advance_cursor(lane);
  lanes_to_try_.push_back(lane);
  const auto earlier = std::ssize(lanes_to_try_);
  for (LaneId next = std::exchange(cursor.first_waiter, LaneId()); next.valid();
       next = cursors_[next].next_waiter) {
    lanes_to_try_.push_back(next);
  }
  std::reverse(lanes_to_try_.begin() + earlier, lanes_to_try_.end());
  if (received.valid()) transport_->release(received);
  try_lanes();
}

void Interpreter::advance_cursor(LaneId lane) {
  Cursor& cursor = cursors_[lane];
  const Lane& steps = program_->lanes[lane];
  const int batch_start = cursor.slice - (cursor.slice & (batch_ - 1));
  ++cursor.operations;
  if (++cursor.slice < std::min(batch_start + batch_, slices_)) return;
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
  const int in_batch = cursor.slice & (batch_ - 1);
  const std::int64_t batch_start = cursor.slice - in_batch;
  const std::int64_t batch = std::min<std::int64_t>(batch_, slices_ - batch_start);
  for (const StepRef& wait : cursor.step.waits) {
    const std::int64_t position =
        (batch_start * program_->lanes[wait.lane].size()) + (wait.index * batch) + in_batch;
    if (cursors_[wait.lane].operations <= position) return &wait;
  }
  return nullptr;
}

// A lane is in one place at a time: in lanes_to_try_, waiting for one event, or in the transport.
void Interpreter::try_lane(LaneId lane) {
  Cursor& cursor = cursors_[lane];
  if (cursor.slice == slices_) return;
  if (const StepRef* wait = unmet_wait(cursor)) {
    cursor.next_waiter = std::exchange(cursors_[wait->lane].first_waiter, lane);
    return;
  }
  Endpoint* in =
      cursor.step.receive.valid() ? &(*endpoints_)[cursor.step.receive].receiver : nullptr;
  Endpoint* out = cursor.step.send.valid() ? &(*endpoints_)[cursor.step.send].sender : nullptr;
  if (in != nullptr && in->messages == 0) {
    in->waiter = lane;
  } else if (out != nullptr && out->messages == connection_slots) {
    out->waiter = lane;
  } else {
    if (in != nullptr) --in->messages;
    if (out != nullptr) ++out->messages;
    transport_->perform({rank_, {lane, cursor.index}, &cursor.step, cursor.slice});
  }
}

// This loops and does not recurse, or a transport that finishes at once would exhaust the stack.
void Interpreter::try_lanes() {
  if (trying_lanes_) return;
  trying_lanes_ = true;
  while (!lanes_to_try_.empty()) {
    const LaneId lane = lanes_to_try_.back();
    lanes_to_try_.pop_back();
    try_lane(lane);
  }
  trying_lanes_ = false;
}

std::vector<std::string> Interpreter::waiting() const {
  std::vector<std::string> lines;
  for (const LaneId lane : cursors_.ids()) {
    const Cursor& cursor = cursors_[lane];
    if (cursor.slice == slices_) continue;
    const auto waits_on = [&](ConnectionId connection, Endpoint ConnectionEnds::* end) {
      return connection.valid() && ((*endpoints_)[connection].*end).waiter == lane;
    };
    std::string cause = "its transport";
    if (const StepRef* wait = unmet_wait(cursor)) {
      cause = describe(rank_, *wait);
    } else if (waits_on(cursor.step.receive, &ConnectionEnds::receiver)) {
      cause = fmt::format("a message from rank {}",
                          schedule_->connections[cursor.step.receive].from.value);
    } else if (waits_on(cursor.step.send, &ConnectionEnds::sender)) {
      cause =
          fmt::format("a free slot to rank {}", schedule_->connections[cursor.step.send].to.value);
    }
    lines.push_back(fmt::format("{} waits for {}", describe(rank_, {lane, cursor.index}), cause));
  }
  return lines;
}

}  // namespace collsim
