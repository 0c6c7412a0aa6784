#include "sim/reports/tree_files.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <pugixml.hpp>
#include <sstream>
#include <string_view>

#include "base/io/json.hpp"
#include "topologies/cables.hpp"

namespace collsim {
namespace {

std::string encode_json(const Json& value) {
  return json_text(value, 2);
}

/// Writes JSON from front to back, in the layout of a report. The trees are written this way
/// because a million edges would take gigabytes as Json values.
class JsonStream {
 public:
  /// Starts an array or an object.
  void open(char bracket) {
    text_ += bracket;
    line_break_ += "  ";
    is_empty_ = true;
  }
  void close(char bracket) {
    line_break_.resize(line_break_.size() - 2);
    if (!is_empty_) text_ += line_break_;
    text_ += bracket;
    is_empty_ = false;
  }

  /// Starts the next item of an array.
  JsonStream& item() {
    if (!is_empty_) text_ += ',';
    text_ += line_break_;
    is_empty_ = false;
    return *this;
  }
  /// Starts the next member of an object. The name must need no escaping.
  JsonStream& key(std::string_view name) {
    item();
    text_ += '"';
    text_.append(name).append("\": ");
    return *this;
  }

  /// Writes a string or a number that is already encoded as JSON.
  void encoded(std::string_view scalar) { text_ += scalar; }
  void value(const Json& json) {
    for (const char letter : encode_json(json)) {
      if (letter == '\n') {
        text_ += line_break_;
      } else {
        text_ += letter;
      }
    }
  }

  std::string take_text() && { return std::move(text_ += '\n'); }

 private:
  std::string text_;
  std::string line_break_ = "\n";  // with the current indentation
  bool is_empty_ = true;           // true until the innermost array or object has an item
};

void write_trees(JsonStream& out, const Problem& problem, const Forest& forest) {
  const Fabric& fabric = problem.fabric();
  const IdVector<LinkId, int> positions = cable_positions(fabric);
  IdVector<NodeId, std::string> encoded_ids;
  for (const Node& node : fabric.nodes()) encoded_ids.add(encode_json(node.id));
  const auto write_edge = [&](const Path& path) {
    out.item().open('{');
    out.key("path").open('[');
    out.item().encoded(encoded_ids[fabric.link(path.front()).from]);
    for (const LinkId link : path) out.item().encoded(encoded_ids[fabric.link(link).to]);
    out.close(']');
    out.key("links").open('[');
    for (const LinkId link : path) out.item().encoded(std::to_string(positions[link]));
    out.close(']');
    out.close('}');
  };
  out.open('[');
  for (const Tree& tree : forest.trees) {
    out.item().open('{');
    out.key("root").encoded(encoded_ids[problem.node(tree.root)]);
    out.key("weight").value(tree.weight);
    out.key("height").value(tree.height());
    out.key("edges").open('[');
    for (const Branch& branch : tree.branches) write_edge(branch.path);
    out.close(']');
    out.close('}');
  }
  out.close(']');
}

std::vector<std::string> node_ids_along(const Fabric& fabric, const Path& path) {
  std::vector<std::string> ids{fabric.node(fabric.link(path.front()).from).id};
  for (const LinkId link : path) ids.push_back(fabric.node(fabric.link(link).to).id);
  return ids;
}

}  // namespace

std::string trees_json(const Json& report, const Problem& problem, const Synthesis& synthesis) {
  JsonStream out;
  out.open('{');
  for (const auto& field : report.items()) {
    if (field.key() == "resolved_fabric") {
      write_trees(out.key("trees"), problem, synthesis.forests.back());
      if (synthesis.forests.size() > 1)
        write_trees(out.key("reduce_trees"), problem, synthesis.forests.front());
    }
    out.key(field.key()).value(field.value());
  }
  out.close('}');
  return std::move(out).take_text();
}

std::string trees_xml(const Problem& problem, const Forest& forest) {
  pugi::xml_document document;
  pugi::xml_node algo = document.append_child("Algo");
  algo.append_attribute("nchunkspernode") = forest.trees_per_root;
  std::map<Rank, int> next_index;
  for (const Tree& tree : forest.trees) {
    pugi::xml_node element = algo.append_child("tree");
    element.append_attribute("root") = problem.fabric().node(problem.node(tree.root)).id.c_str();
    element.append_attribute("index") = next_index[tree.root]++;
    element.append_attribute("nchunks") = tree.weight;
    element.append_attribute("height") = tree.height();
    for (const Branch& branch : tree.branches) {
      const std::vector<std::string> ids = node_ids_along(problem.fabric(), branch.path);
      pugi::xml_node send = element.append_child("send");
      send.append_attribute("src") = ids.front().c_str();
      send.append_attribute("dst") = ids.back().c_str();
      send.append_attribute("path") = fmt::to_string(fmt::join(ids, ",")).c_str();
    }
  }
  std::ostringstream text;
  document.save(text, "  ", pugi::format_indent | pugi::format_no_declaration);
  return text.str();
}

}  // namespace collsim
