#include "algorithms/plan_file/document.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "algorithms/size_limits.hpp"
#include "base/io/json_numbers.hpp"
#include "base/io/json_reader.hpp"
#include "base/io/text_file.hpp"
#include "base/limits.hpp"

namespace collsim::plans {
namespace {

Stream read_stream(const Json& json) {
  constexpr int most = 1'000'000;
  check_keys(json, {"round", "sends_at_once", "weight", "in_turn", "at_once", "comment"});
  return {json.contains("round") ? std::optional(number_at(json, "round", 0, most)) : std::nullopt,
          number_at(json, "sends_at_once", 0, most, 0), number_at(json, "weight", 1, most, 1),
          optional_bool(json, "in_turn", false), optional_bool(json, "at_once", false)};
}

Span read_span(const Json& json, int chunks) {
  if (!json.is_object()) return {whole_number(json, 0, chunks - 1)};
  check_keys(json, {"first", "count"});
  const int first = number_at(json, "first", 0, chunks - 1);
  return {first, number_at(json, "count", 1, chunks - first)};
}

StatedMove read_move(const Json& json, const Document& plan) {
  check_keys(json, {"from", "to", "chunks", "reduce", "stream", "path", "cables", "comment"});
  const int last = plan.shape.ranks - 1;
  StatedMove stated{{StreamId(number_at(json, "stream", 0, plan.streams.count() - 1, 0)),
                     Rank(number_at(json, "from", 0, last)),
                     Rank(number_at(json, "to", 0, last)),
                     {}},
                    optional_bool(json, "reduce", false)};
  for_each_item(json, "chunks", [&](const Json& item, const std::string& /*place*/) {
    stated.move.chunks.push_back(read_span(item, plan.shape.block_count() * plan.chunks_per_block));
  });
  if (!json.contains("path")) return stated;
  for_each_item(json, "path", [&](const Json& item, const std::string& /*place*/) {
    if (!item.is_string()) throw InputError("{} is not the id of a node", json_text(item));
    stated.nodes.push_back(item);
  });
  if (!json.contains("cables")) return stated;
  for_each_item(json, "cables", [&](const Json& item, const std::string& /*place*/) {
    stated.cables.push_back(whole_number(item, 1, Fabric::max_links));
  });
  if (stated.cables.size() + 1 != stated.nodes.size())
    throw InputError("\"cables\" must have a number for each hop of the path");
  return stated;
}

Json stream_json(const Stream& stream) {
  Json json = Json::object();
  if (stream.round) json["round"] = *stream.round;
  if (stream.sends_at_once > 0) json["sends_at_once"] = stream.sends_at_once;
  if (stream.weight > 1) json["weight"] = stream.weight;
  if (stream.in_turn) json["in_turn"] = true;
  if (stream.at_once) json["at_once"] = true;
  return json;
}

Json move_json(const Fabric& fabric, const Move& move, std::size_t first_stream, bool reduces) {
  Json json{{"from", move.from.value}, {"to", move.to.value}};
  for (const Span& span : move.chunks)
    json["chunks"].push_back(span.count == 1 ? Json(span.first)
                                             : Json{{"first", span.first}, {"count", span.count}});
  if (reduces) json["reduce"] = true;
  json["stream"] = first_stream + move.stream.value;
  if (!move.path.empty())
    json["path"].push_back(fabric.node(fabric.link(move.path.front()).from).id);
  for (const LinkId link : move.path) json["path"].push_back(fabric.node(fabric.link(link).to).id);
  std::vector<std::ptrdiff_t> cables;
  bool has_choice = false;
  for (const LinkId link : move.path) {
    const std::vector<LinkId> links =
        parallel_links(fabric, fabric.link(link).from, fabric.link(link).to);
    cables.push_back(std::ranges::find(links, link) - links.begin() + 1);
    has_choice = has_choice || links.size() > 1;
  }
  if (has_choice) json["cables"] = cables;
  return json;
}

}  // namespace

std::vector<LinkId> parallel_links(const Fabric& fabric, NodeId from, NodeId to) {
  const std::vector<LinkId>& leaving = fabric.links_at(from, Direction::forward);
  const std::vector<LinkId>& entering = fabric.links_at(to, Direction::backward);
  std::vector<LinkId> links;
  for (const LinkId link : leaving.size() < entering.size() ? leaving : entering) {
    if (fabric.link(link).from == from && fabric.link(link).to == to) links.push_back(link);
  }
  return links;
}

Json parse_plan(std::string_view text) {
  return parse_document(strip_surrounding_text(plain_text(text), "{"),
                        [](const ListProgress& list) {
                          Plan::require_room(static_cast<std::int64_t>(list.entries), 0);
                        });
}

Document read_plan(const Json& json) {
  check_keys(json, {"format", "name", "comment", "collective", "ranks", "root", "chunks_per_block",
                    "streams", "moves"});
  Document plan{{parse_collective(required_text(json, "collective")),
                 number_at(json, "ranks", 1, limits::ranks.most)}};
  plan.shape.root = Rank(number_at(json, "root", 0, plan.shape.ranks - 1, 0));
  plan.chunks_per_block = number_at(json, "chunks_per_block", 1, max_chunk_moves, 1);
  const std::int64_t held =
      std::int64_t{plan.shape.ranks} *
      std::max(plan.shape.blocks(), plan.shape.input_blocks(plan.shape.root)) *
      plan.chunks_per_block;
  const bool all_hold =
      !is_personalised(plan.shape.collective) || is_all_pairs(plan.shape.collective);
  Plan::require_room(0, all_hold ? held : std::int64_t{plan.shape.ranks} * plan.chunks_per_block);
  if (json.contains("streams"))
    for_each_item(json, "streams", [&](const Json& item, const std::string& /*place*/) {
      plan.streams.add(read_stream(item));
    });
  if (plan.streams.empty()) plan.streams.add({});
  std::int64_t moved = 0;
  for_each_item(json, "moves", [&](const Json& item, const std::string& /*place*/) {
    for (const Span& span : plan.moves.emplace_back(read_move(item, plan)).move.chunks)
      moved += span.count;
    Plan::require_room(0, moved);
  });
  return plan;
}

std::string plan_text(const Problem& problem, const Plan& reductions, const Plan& copies) {
  std::vector<std::string> streams;
  std::vector<std::string> moves;
  for (const Plan* plan : {&reductions, &copies}) {
    for (const Move& move : plan->moves())
      moves.push_back(
          json_text(move_json(problem.fabric(), move, streams.size(), plan == &reductions)));
    for (const Stream& stream : plan->streams()) streams.push_back(json_text(stream_json(stream)));
  }
  return fmt::format(
      "{{\"format\": 1, \"collective\": \"{}\", \"ranks\": {}, \"root\": {}, \"chunks_per_block\": "
      "{},\n\"streams\": [\n{}\n],\n\"moves\": [\n{}\n]}}\n",
      to_string(problem.collective()), problem.ranks(), problem.root().value,
      copies.chunks_per_block(), fmt::join(streams, ",\n"), fmt::join(moves, ",\n"));
}

}  // namespace collsim::plans
