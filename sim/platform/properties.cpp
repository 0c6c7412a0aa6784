#include "sim/platform/properties.hpp"

#include <boost/crc.hpp>
#include <map>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/io/json.hpp"
#include "sim/platform/route_table.hpp"
#include "topologies/fabric_json.hpp"

namespace collsim::platform {
namespace {

constexpr const char* checksum_id = "collsim/checksum";
constexpr const char* fabric_id = "collsim/fabric";
constexpr const char* link_id = "collsim/link";

/// Routers can have no properties, so those of all nodes are the zone's.
std::string node_id(std::string_view name) {
  return fmt::format("collsim/node/{}", name);
}

bool is_node(pugi::xml_node element) {
  return element.name() == std::string_view("host") || element.name() == std::string_view("router");
}

void add_wiring(pugi::xml_node element, boost::crc_32_type& crc) {
  const auto add = [&](std::string_view text) { crc.process_bytes(text.data(), text.size() + 1); };
  add(element.name());
  for (const char* key :
       {"id", "routing", "sharing_policy", "src", "dst", "symmetrical", "direction"}) {
    add(element.attribute(key).value());
  }
  for (const pugi::xml_node child : element.children()) {
    if (child.name() != std::string_view("prop")) add_wiring(child, crc);
  }
}

/// Covers what the zone holds and how it is joined, but no speed and no property.
std::string checksum_of(pugi::xml_node zone) {
  boost::crc_32_type crc;
  add_wiring(zone, crc);
  return fmt::format("{:08x}", crc.checksum());
}

pugi::xml_attribute property(pugi::xml_node parent, const char* id) {
  return parent.find_child_by_attribute("prop", "id", id).attribute("value");
}

Json object_in(std::string_view id, pugi::xml_attribute value) {
  const auto is_shallow = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    return depth < 3;
  };
  Json object = Json::parse(value.as_string("{}"), is_shallow, false);
  if (!object.is_object())
    throw InputError("the property {} is not a JSON object; write the platform again", id);
  return object;
}

}  // namespace

std::string link_name(std::size_t position) {
  return fmt::format("l{}", position);
}

void add_property(pugi::xml_node parent, const std::string& id, const std::string& value) {
  // SimGrid wants properties first.
  const pugi::xml_node last = parent.last_child();
  pugi::xml_node element = last.empty() || last.name() == std::string_view("prop")
                               ? parent.append_child("prop")
                               : parent.prepend_child("prop");
  element.append_attribute("id") = id.c_str();
  element.append_attribute("value") = value.c_str();
}

void attach_properties(pugi::xml_node zone, const Fabric& fabric) {
  Json document = fabric_to_json(fabric);
  for (std::size_t position = 0; const pugi::xml_node element : zone.children("link")) {
    Json& link = document["links"][position++];
    link.erase("bandwidth");
    link.erase("latency");
    add_property(element, link_id, json_text(link));
  }
  Json& nodes = document["nodes"];
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    const std::string id = node_id(node->at("id").get<std::string>());
    node->erase("id");
    add_property(zone, id, json_text(*node));
  }
  document.erase("nodes");
  document.erase("links");
  add_property(zone, fabric_id, json_text(document));
  add_property(zone, checksum_id, checksum_of(zone));
}

bool has_properties(pugi::xml_node root) {
  return !property(root.child("zone"), checksum_id).empty();
}

std::optional<Fabric> fabric_from_properties(pugi::xml_node root, const ParsedPlatform& platform) {
  const pugi::xml_node zone = root.child("zone");
  if (!has_properties(root) || property(zone, checksum_id).value() != checksum_of(zone) ||
      root.select_nodes("zone|AS|cluster").size() > 1) {
    return std::nullopt;
  }
  std::map<std::string, pugi::xml_attribute> properties;
  for (const pugi::xml_node element : zone.children("prop"))
    properties[element.attribute("id").value()] = element.attribute("value");
  std::map<std::string_view, const ParsedLink*> parsed;
  for (const ParsedLink& link : platform.links) parsed[link.name] = &link;

  Json nodes = Json::array();
  Json links = Json::array();
  for (const pugi::xml_node element : zone.children()) {
    const std::string name = element.attribute("id").value();
    if (is_node(element)) {
      nodes.push_back(object_in(node_id(name), properties[node_id(name)]));
      nodes.back()["id"] = name;
    } else if (element.name() == std::string_view("link")) {
      const Wire wire = wire_of(*parsed.at(parsed.contains(name) ? name : name + "_UP"));
      links.push_back(object_in(link_id, property(element, link_id)));
      links.back()["bandwidth"] = to_string(wire.bandwidth);
      links.back()["latency"] = to_string(wire.latency);
    }
  }
  Json document = object_in(fabric_id, properties[fabric_id]);
  document["nodes"] = std::move(nodes);
  document["links"] = std::move(links);
  return at_place("its collsim properties", [&] { return read_fabric_json(json_text(document)); });
}

}  // namespace collsim::platform
