// Reads a fabric from CSV with one link in each row.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/io/csv_numbers.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "topologies/readers/node_names.hpp"
#include "topologies/readers/readers.hpp"

namespace collsim {
namespace {

/// Returns the role and the unit of a heading such as "bandwidth_GBps" or "Latency (us)".
std::pair<std::string, std::string> role_of(const std::string& text) {
  static const std::map<std::string, std::string> roles{{"from", "from"},
                                                        {"src", "from"},
                                                        {"source", "from"},
                                                        {"a", "from"},
                                                        {"node1", "from"},
                                                        {"to", "to"},
                                                        {"dst", "to"},
                                                        {"dest", "to"},
                                                        {"destination", "to"},
                                                        {"target", "to"},
                                                        {"b", "to"},
                                                        {"node2", "to"},
                                                        {"bandwidth", "bandwidth"},
                                                        {"bw", "bandwidth"},
                                                        {"speed", "bandwidth"},
                                                        {"rate", "bandwidth"},
                                                        {"capacity", "bandwidth"},
                                                        {"latency", "latency"},
                                                        {"delay", "latency"},
                                                        {"class", "class"},
                                                        {"type", "class"},
                                                        {"duplex", "duplex"},
                                                        {"fromkind", "from_kind"},
                                                        {"tokind", "to_kind"}};
  const Heading heading = parse_heading(text);
  if (roles.contains(heading.name)) return {roles.at(heading.name), heading.unit};
  const std::size_t gap = text.find_first_of("_ ");
  const auto found = roles.find(lower(text.substr(0, gap)));
  if (found == roles.end() || (found->second != "bandwidth" && found->second != "latency"))
    return {};
  return {found->second, text.substr(gap + 1)};
}

bool is_edge_header(const std::vector<std::string>& cells) {
  const auto has = [&](const char* role) {
    return std::ranges::any_of(
        cells, [&](const std::string& cell) { return role_of(cell).first == role; });
  };
  return has("from") && has("to") && has("bandwidth");
}

bool is_edge_row(const std::vector<std::string>& cells) {
  if (cells.size() < 3 || cells[0].starts_with('#') || cells[2].empty()) return false;
  const std::string speed = lower(cells[2]);
  return std::isdigit(static_cast<unsigned char>(speed[0])) != 0 &&
         (speed.ends_with("/s") || speed.ends_with("bps"));
}

std::optional<CsvTable> header_of(std::string_view text) {
  if (std::optional<CsvTable> table = find_header(text, is_edge_header)) return table;
  std::optional<CsvTable> table = find_header(text, is_edge_row);
  // The file has no header: the line found is the first link, so supply a header above it.
  if (table)
    table->header = {table->header.line - 1, {"from", "to", "bandwidth", "latency", "class"}};
  return table;
}

bool means_false(const std::string& word) {
  return word == "false" || word == "no" || word == "0";
}

/// Returns a key for natural sorting, which puts "gpu2" before "gpu10".
std::string natural_key(const std::string& id) {
  std::string key;
  for (std::size_t at = 0; at < id.size();) {
    const std::size_t digits = std::min(id.find_first_not_of("0123456789", at), id.size()) - at;
    key.append(digits == 0 ? 0 : 20 - std::min<std::size_t>(digits, 20), '0')
        .append(id, at, std::max<std::size_t>(digits, 1));
    at += std::max<std::size_t>(digits, 1);
  }
  return key;
}

class EdgeReader {
 public:
  EdgeReader(std::string_view text, CsvTable table) : table_(std::move(table)) {
    for (std::size_t i = 0; i < table_.header.cells.size(); ++i) {
      const std::string& heading = table_.header.cells[i];
      const auto [role, unit] = role_of(heading);
      if (role.empty()) {
        if (!heading.empty()) fabric_.assume(fmt::format("the column \"{}\" is left out", heading));
      } else if (!columns_.emplace(role, CsvColumn{i, unit}).second) {
        throw InputError("line {}: two columns give \"{}\"; keep one", table_.header.line, role);
      }
    }
    const std::size_t min_links_per_row = columns_.contains("duplex") ? 1 : 2;
    read_rows(text, table_,
              [&](std::size_t rows) { limits::links.check(rows * min_links_per_row); });
    if (!table_.commented.empty()) fabric_.assume(commented_rows_note(table_));
  }

  Fabric read() && {
    const auto duplex = [&](const CsvRow& row) { return !means_false(lower(cell(row, "duplex"))); };
    limits::links.check(table_.rows.size() + std::ranges::count_if(table_.rows, duplex));
    for (const CsvRow& row : table_.rows)
      at_place(fmt::format("line {}", row.line), [&] { collect_nodes(row); });
    add_nodes();
    const CsvNumbers numbers(table_, columns_, {"bandwidth", "latency"}, {});
    for (const CsvRow& row : table_.rows)
      at_place(fmt::format("line {}", row.line), [&] { add_link(row, numbers); });
    return std::move(fabric_);
  }

 private:
  struct NamedNode {
    std::string id;
    std::optional<NodeKind> stated;
  };

  std::string cell(const CsvRow& row, const std::string& role) const {
    return cell_in(row, columns_, role);
  }

  std::string quantity(const CsvRow& row, const std::string& role,
                       const CsvNumbers& numbers) const {
    const std::string text = numbers.plain(row, role);
    const bool bare = std::isalpha(static_cast<unsigned char>(text.back())) == 0;
    const std::string& unit = columns_.at(role).unit;
    // The space keeps a unit such as "100Mbps" from being read as more digits.
    return bare && !unit.empty() ? fmt::format("{} {}", text, unit) : text;
  }

  NamedNode& node_named(const std::string& id) {
    limits::name_bytes.check(id.size());
    return names_.try_emplace({natural_key(lower(id)), lower(id)}, NamedNode{id, {}}).first->second;
  }

  void collect_nodes(const CsvRow& row) {
    check_row_width(row, table_.header.cells.size());
    for (const std::string role : {"from", "to", "bandwidth"}) {
      if (cell(row, role).empty())
        throw InputError("\"{}\" is empty; each row needs from, to and bandwidth", role);
      if (role == "bandwidth") continue;
      NamedNode& end = node_named(cell(row, role));
      limits::nodes.check(names_.size());
      if (const std::string kind = cell(row, role + "_kind"); !kind.empty()) {
        if (end.stated && end.stated != parse_node_kind(kind))
          throw InputError("{} has another kind above", end.id);
        end.stated = parse_node_kind(kind);
      }
    }
  }

  void add_nodes() {
    std::vector<std::string> ids;
    ids.reserve(names_.size());
    for (const auto& [key, node] : names_) ids.push_back(node.id);
    const NodeNames inferred(ids);
    const auto kind_of = [&](const NamedNode& node) {
      return node.stated ? node.stated : inferred.kind_of(node.id);
    };
    const bool gpus_named = std::ranges::any_of(
        names_, [&](const auto& entry) { return kind_of(entry.second) == NodeKind::gpu; });
    std::vector<std::string> forwarders;
    for (const auto& [key, node] : names_) {
      const NodeKind kind =
          kind_of(node).value_or(gpus_named ? NodeKind::network_switch : NodeKind::gpu);
      fabric_.add_node({node.id, kind, inferred.host_of(node.id)});
      if (kind != NodeKind::gpu) forwarders.push_back(node.id);
    }
    fabric_.assume("ranks follow the order of the GPUs' names");
    if (!columns_.contains("from_kind")) {
      fabric_.assume(fmt::format("by their names, {} (columns from_kind, to_kind)",
                                 forwarders.empty()
                                     ? "all nodes are GPUs"
                                     : "these only forward: " + listed(forwarders, 8)));
    }
    if (!columns_.contains("duplex"))
      fabric_.assume("each row is a link in both directions (column duplex)");
  }

  void add_link(const CsvRow& row, const CsvNumbers& numbers) {
    const NodeId from = fabric_.find(node_named(cell(row, "from")).id);
    const NodeId to = fabric_.find(node_named(cell(row, "to")).id);
    const Wire wire{
        parse_bandwidth(quantity(row, "bandwidth", numbers)),
        cell(row, "latency").empty() ? Seconds{} : parse_time(quantity(row, "latency", numbers)),
        lower(cell(row, "class"))};
    const std::string duplex = lower(cell(row, "duplex"));
    if (means_false(duplex)) {
      fabric_.add_one_way_link(from, to, wire);
    } else if (duplex.empty() || duplex == "true" || duplex == "yes" || duplex == "1") {
      if (duplex.empty() && seen_.contains({to, from})) {
        throw InputError(
            "{} and {} are joined in the other direction above, which may be the same link; add a "
            "column \"duplex\", with false for one direction or true for a second link",
            fabric_.node(from).id, fabric_.node(to).id);
      }
      seen_.emplace(from, to);
      fabric_.add_link(from, to, wire);
    } else {
      throw InputError("duplex is \"{}\"; write true or false", duplex);
    }
  }

  CsvTable table_;
  CsvColumns columns_;
  std::map<std::pair<std::string, std::string>, NamedNode>
      names_;  // in natural order, ignoring case
  std::set<std::pair<NodeId, NodeId>> seen_;
  Fabric fabric_;
};

}  // namespace

bool is_edge_list(std::string_view text) {
  return header_of(text).has_value();
}

Fabric read_edge_list(std::string_view text) {
  std::optional<CsvTable> table = header_of(text);
  if (!table) throw InputError("has no header with the columns from, to and bandwidth");
  return EdgeReader(text, *std::move(table)).read();
}

}  // namespace collsim
