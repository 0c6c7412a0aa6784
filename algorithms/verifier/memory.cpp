#include "algorithms/verifier/memory.hpp"

#include "algorithms/verifier/structure.hpp"

namespace collsim::verifier {

Memory::Memory(const Schedule& schedule, History& history)
    : schedule_(&schedule),
      history_(&history),
      contributors_(schedule.shape.ranks),
      cells_(schedule.programs.size()) {
  for (const Rank rank : cells_.ids()) {
    for (const Buffer buffer : {Buffer::input, Buffer::output, Buffer::scratch}) {
      cells_[rank]
          .at(static_cast<std::size_t>(buffer))
          .resize(schedule.buffer_chunks(rank, buffer));
    }
    for (int chunk = 0; chunk < schedule.buffer_chunks(rank, Buffer::input); ++chunk) {
      cell(rank, Buffer::input, chunk).value = {chunk, Contributors::only(rank)};
    }
  }
}

Memory::Cell& Memory::cell(Rank rank, Buffer buffer, int chunk) {
  const Run real = schedule_->unaliased(rank, {buffer, chunk, 1});
  return cells_[rank].at(static_cast<std::size_t>(real.buffer))[real.first];
}

void Memory::require_order(Event earlier, Event event, Buffer buffer, int chunk) {
  if (!earlier.valid() || history_->precedes_current(earlier)) return;
  fail(Fault::race, "{} races with {} on {}: one writes it, and nothing orders them",
       history_->describe(event), history_->describe(earlier), describe(buffer, chunk));
}

void Memory::check_size(const Value& value, Buffer buffer, int chunk, Event event) const {
  const int per_block = schedule_->chunks_per_block;
  if (schedule_->equal_chunks || value.chunk % per_block == chunk % per_block) return;
  fail(Fault::wrong_result, "{} puts chunk {} of a block in {}, which is the place of chunk {}",
       history_->describe(event), value.chunk % per_block, describe(buffer, chunk),
       chunk % per_block);
}

std::vector<Value> Memory::read(Rank rank, const Chunks& chunks, Event event) {
  std::vector<Value> values;
  for (const Run& run : chunks) {
    for (int chunk = run.first; chunk < run.first + run.count; ++chunk) {
      Cell& found = cell(rank, run.buffer, chunk);
      if (found.value.chunk < 0) {
        fail(Fault::undefined_read,
             "{} reads {}, which is undefined: nothing must have written it by then",
             history_->describe(event), describe(run.buffer, chunk));
      }
      require_order(found.writer, event, run.buffer, chunk);
      if (run.buffer != Buffer::input || schedule_->shape.in_place) {
        reads_.push_back({event, found.readers});
        found.readers = static_cast<int>(reads_.size()) - 1;
      }
      values.push_back(found.value);
    }
  }
  return values;
}

void Memory::write(Rank rank, const Chunks& chunks, const std::vector<Value>& values, Event event) {
  auto value = values.begin();
  for (const Run& run : chunks) {
    for (int chunk = run.first; chunk < run.first + run.count; ++chunk, ++value) {
      Cell& found = cell(rank, run.buffer, chunk);
      require_order(found.writer, event, run.buffer, chunk);
      for (int read = found.readers; read >= 0; read = reads_[read].next) {
        require_order(reads_[read].reader, event, run.buffer, chunk);
      }
      check_size(*value, run.buffer, chunk, event);
      found = {*value, event};
    }
  }
}

void Memory::combine(std::vector<Value>& values, const std::vector<Value>& more, Event event) {
  if (values.empty()) {
    values = more;
    return;
  }
  if (!is_reducing(schedule_->shape.collective)) {
    fail(Fault::wrong_result, "{} combines values, which {} never does", history_->describe(event),
         to_string(schedule_->shape.collective));
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].chunk != more[i].chunk) {
      fail(Fault::wrong_result, "{} combines input chunk {} with input chunk {}",
           history_->describe(event), values[i].chunk, more[i].chunk);
    }
    const SetId both = contributors_.unite(values[i].from, more[i].from);
    if (!both.valid()) {
      fail(Fault::doubled, "{} counts the contribution of rank {} to chunk {} twice",
           history_->describe(event),
           contributors_.first_shared(values[i].from, more[i].from).value, values[i].chunk);
    }
    values[i].from = both;
  }
}

void Memory::check_output(Rank rank, int chunk) {
  const Shape& shape = schedule_->shape;
  const int per_block = schedule_->chunks_per_block;
  const Cell& found = cell(rank, Buffer::output, chunk);
  const auto wrong = [&](const std::string& what) {
    fail(
        Fault::wrong_result, "rank {}'s {} {}{}", rank.value, describe(Buffer::output, chunk), what,
        found.writer.valid() ? "; it was last written by " + history_->describe(found.writer) : "");
  };
  if (found.value.chunk < 0) wrong("is never written");

  const bool scatters =
      shape.collective == Collective::reducescatter || shape.collective == Collective::alltoall;
  const int source_chunk = (scatters ? rank.value * per_block : 0) + (chunk % per_block);
  if (found.value.chunk != source_chunk) {
    wrong(fmt::format("holds input chunk {}, not {}", found.value.chunk, source_chunk));
  }
  if (is_reducing(shape.collective)) {
    if (const std::optional<Rank> lost = contributors_.first_missing(found.value.from)) {
      wrong(fmt::format("lacks the contribution of rank {}", lost->value));
    }
    return;
  }
  const Rank source =
      shape.collective == Collective::broadcast ? shape.root : Rank(chunk / per_block);
  if (found.value.from != Contributors::only(source)) {
    wrong(fmt::format("holds the data of rank {}, not of rank {}", found.value.from.value,
                      source.value));
  }
}

void Memory::check_outputs() {
  for (const Rank rank : cells_.ids()) {
    for (int chunk = 0; chunk < schedule_->buffer_chunks(rank, Buffer::output); ++chunk) {
      check_output(rank, chunk);
    }
  }
}

}  // namespace collsim::verifier
