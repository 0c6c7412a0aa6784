// Fabric files, and the notations of the command line.
#include <cstdlib>

#include "algorithms/registry.hpp"
#include "algorithms/selection.hpp"
#include "base/error.hpp"
#include "base/io/json_writer.hpp"
#include "base/io/text_file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "fuzz/targets.hpp"
#include "topologies/edits.hpp"
#include "topologies/fabric_json.hpp"
#include "topologies/load_fabric.hpp"
#include "topologies/presets.hpp"
#include "topologies/readers/readers.hpp"

namespace collsim::fuzz {
namespace {

/// Whether the counts in `text` ask for a fabric that would take a thousand other inputs' time to
/// build. Counts past every limit are let through.
bool builds_much(std::string_view text) {
  double product = 1;
  for (std::size_t at = text.find_first_of("123456789"); at != std::string_view::npos;) {
    const std::size_t end = std::min(text.find_first_not_of("0123456789", at), text.size());
    const double count = std::strtod(std::string(text.substr(at, end - at)).c_str(), nullptr);
    if (count <= limits::nodes.most && text.find_first_of("GMTun", end) != end) product *= count;
    at = text.find_first_of("123456789", end);
  }
  return product > 200;
}

void check_fabric(const Fabric& fabric) {
  require(!fabric.gpus().empty(), "a fabric has a GPU");
  for (const Link& link : fabric.links()) {
    require(link.latency >= Seconds{} && link.latency <= limits::longest_time,
            "a latency is in range");
  }
  const auto plain = [](const Node& node) { return is_ascii(node.id); };
  if (fabric.links().size() > 100 || !std::ranges::all_of(fabric.nodes(), plain)) return;
  require_round_trip(report::text_of(fabric_to_json(fabric)), [](const std::string& text) {
    return report::text_of(fabric_to_json(read_fabric_json(text)));
  });
}

/// The length chooses the flags, so that an input stays a file that collsim itself can be given.
void read_file(const std::string& bytes, bool is_host) {
  FabricOptions options;
  const std::size_t choice = bytes.size() % 8;
  if (choice >= 6) options.network.nodes = 2;
  if (choice == 7) options.network.shape = NetworkShape::fat_tree;
  if (choice == 5 && is_host) options.host.gpu = &gpu_model("mi300x");
  check_fabric(read_fabric(decoded(bytes), options));
}

/// The text that the readers see, if it is quick to build.
std::string quick_text(const std::string& bytes) {
  std::string text = plain_text(decoded(bytes));
  const std::string plain = lower(text);
  const bool simai = is_simai_topology(text);
  const std::size_t counts = plain.find("npus_count");
  bool much = counts != std::string::npos &&
              builds_much(plain.substr(counts, plain.find(']', counts) - counts));
  for (std::string_view rest = text; const auto line = take_line(rest);) {
    if (simai && is_simai_topology(*line)) much = much || builds_much(words_of(*line).front());
  }
  if (much) throw InputError("too large to fuzz");
  return text;
}

template <bool (*Suits)(std::string_view), bool IsHost = false>
void fabric_file(const std::string& bytes) {
  if (!Suits(quick_text(bytes))) throw InputError("is in another format");
  read_file(bytes, IsHost);
}

bool has_brace(std::string_view text) {
  return text.find('{') != std::string_view::npos;
}

bool has_system(std::string_view text) {
  return text.find("<system") != std::string_view::npos;
}

template <class Parse>
void quantity(const std::string& text, const Parse& parse) {
  require_round_trip(to_string(parse(text)),
                     [&](const std::string& written) { return to_string(parse(written)); });
}

void sizes(const std::string& text) {
  for (const Bytes size : parse_sizes(text))
    require(parse_size(to_string(size)) == size, "a size reads back");
}

/// Only names that are built in: any other would be opened as a file.
template <class Known>
const auto& named(const std::vector<Known>& known, const std::string& spec) {
  const auto found = std::ranges::find(known, spec_name(spec), &Known::name);
  if (found == known.end()) throw InputError("is not built in");
  return *found;
}

/// Lines of a word and its text, such as "edit fail:gpu=3", which work on one fabric in turn.
void notation(const std::string& bytes) {
  static const Fabric first = load_fabric("a100:2,gpus=2");
  Fabric fabric = first;
  for (std::string_view rest = bytes; const auto line = take_line(rest);) {
    const std::string_view word = line->substr(0, line->find(' '));
    const std::string text(line->substr(std::min(word.size() + 1, line->size())));
    if (word == "preset" && !builds_much(text.substr(std::min(text.find(':'), text.size())))) {
      named(presets(), text);
      fabric = load_fabric(text);
    }
    if (word == "edit") fabric = apply_edit(fabric, text).fabric;
    if (word == "ranks") select_ranks(fabric, Collective::broadcast, text, "0");
    if (word == "algorithm") configure(named(algorithms(), text), text);
    if (word == "collective") parse_collective(text);
    if (word == "bandwidth") quantity(text, parse_bandwidth);
    if (word == "time") quantity(text, parse_time);
    if (word == "sizes") sizes(text);
  }
  check_fabric(fabric);
}

}  // namespace

std::vector<Target> fabric_targets() {
  return {{"fabric-json", fabric_file<has_brace>},
          {"nccl-xml", fabric_file<has_system, true>},
          {"smi-matrix", fabric_file<is_smi_matrix, true>},
          {"astra-yaml", fabric_file<is_astra_network>},
          {"simai", fabric_file<is_simai_topology>},
          {"edge-list", fabric_file<is_edge_list>},
          {"notation", notation}};
}

}  // namespace collsim::fuzz
