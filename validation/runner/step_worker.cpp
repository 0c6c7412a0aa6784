#include "validation/runner/step_worker.hpp"

#include <algorithm>

namespace collsim::real {
namespace {

bool same_spans(const MemorySpans& a, const MemorySpans& b) {
  return std::ranges::equal(a, b, [](std::span<std::byte> x, std::span<std::byte> y) {
    return x.data() == y.data() && x.size() == y.size();
  });
}

/// True if writing `store` could overwrite a part of `operand` that is yet to be read.
bool overlaps_unsafely(const MemorySpans& operand, const MemorySpans& store) {
  if (same_spans(operand, store)) return false;
  const std::less<> before;
  return std::ranges::any_of(operand, [&](std::span<std::byte> x) {
    return std::ranges::any_of(store, [&](std::span<std::byte> y) {
      return before(x.data(), y.data() + y.size()) && before(y.data(), x.data() + x.size());
    });
  });
}

}  // namespace

StepWorker::StepWorker(const RankBuffers& buffers, MemoryAccess memory_access,
                       std::size_t block_bytes)
    : buffers_(buffers), memory_access_(memory_access), block_bytes_(block_bytes) {}

StepWorker::Staging StepWorker::take_staging() {
  if (free_blocks_.empty()) {
    Device& device = buffers_.device;
    blocks_.push_back(memory_access_.device_memory ? device.allocate(block_bytes_)
                                                   : device.allocate_pinned(block_bytes_));
    free_blocks_.reserve(blocks_.capacity());
    free_blocks_.push_back(blocks_.back().get());
  }
  Staging block(free_blocks_.back(), {this});
  free_blocks_.pop_back();
  return block;
}

std::optional<MemorySpans> StepWorker::direct_destination(const Step& step, int slice) const {
  if (step.inputs() > 1 || step.store.empty()) return std::nullopt;
  MemorySpans store = buffers_.locate(step.store, slice);
  return backend_can_use(store) ? std::optional(std::move(store)) : std::nullopt;
}

void StepWorker::copy(const MemorySpans& to, const MemorySpans& from, int queue, Work& work) const {
  if (same_spans(to, from)) return;
  for (SpanCursor out(to), in(from); !out.at_end();) {
    const std::size_t bytes = std::min(out.piece().size(), in.piece().size());
    buffers_.device.copy(queue, out.piece().data(), in.piece().data(), bytes);
    out.advance(bytes);
    in.advance(bytes);
    work.queued = true;
  }
}

void StepWorker::reduce(const MemorySpans& out, const MemorySpans& a, const MemorySpans& b,
                        int queue, Work& work) const {
  for (SpanCursor result(out), left(a), right(b); !result.at_end();) {
    const std::size_t bytes =
        std::min({result.piece().size(), left.piece().size(), right.piece().size()});
    buffers_.device.reduce(queue, buffers_.reduction, result.piece().data(), left.piece().data(),
                           right.piece().data(), bytes / size_of(buffers_.reduction.type));
    for (SpanCursor* cursor : {&result, &left, &right}) cursor->advance(bytes);
    work.queued = true;
  }
}

StepWorker::Work StepWorker::perform(const Step& step, int slice, Staging message, int queue) {
  Work work{{}, std::move(message)};
  const MemorySpans operand = buffers_.locate(step.operand, slice);
  const MemorySpans store = buffers_.locate(step.store, slice);
  const std::size_t bytes = total_bytes(operand.empty() ? store : operand);
  if (bytes == 0) return work;
  const auto staged = [&] {
    if (!work.staging) work.staging = take_staging();
    return spans_of(work.staging.get(), bytes);
  };

  // The order is fixed, so that rounding is the same in every run.
  std::vector<MemorySpans> inputs;
  inputs.reserve(3);
  if (step.receive.valid()) inputs.push_back(staged());
  if (step.accumulate) inputs.push_back(store);
  if (!operand.empty()) inputs.push_back(operand);

  const bool store_directly = !store.empty() && !overlaps_unsafely(operand, store);
  MemorySpans value = inputs.front();
  for (std::size_t next = 1; next < inputs.size(); ++next) {
    const MemorySpans result = store_directly && next + 1 == inputs.size() ? store : staged();
    reduce(result, value, inputs[next], queue, work);
    value = result;
  }
  const auto is_staged = [&] { return value.front().data() == work.staging.get(); };
  const auto stage = [&] {
    const MemorySpans block = staged();
    copy(block, value, queue, work);
    value = block;
  };
  if (!store.empty()) {
    if (!store_directly) stage();
    copy(store, value, queue, work);
  }
  if (!step.send.valid()) return work;
  if (!is_staged() && !backend_can_use(value)) stage();
  work.outgoing = std::move(value);
  return work;
}

}  // namespace collsim::real
