#include "sim/profile.hpp"

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/io/json_reader.hpp"
#include "base/io/text_file.hpp"
#include "base/text.hpp"
#include "sim/nccl/costs.hpp"

namespace collsim {
namespace {

Seconds read_time(const Json& object, const std::string& key, Seconds fallback) {
  const std::string text = optional_text(object, key, to_string(fallback));
  return at_place(key, [&] { return parse_time(text); });
}

std::optional<Bandwidth> read_rate(const Json& object, const std::string& key) {
  if (!object.contains(key) || object[key].is_null()) return std::nullopt;
  const std::string text = required_text(object, key);
  return at_place(key, [&] { return parse_bandwidth(text); });
}

ClassCosts read_costs(const Json& object, ClassCosts costs) {
  check_keys(object, {"per_message", "efficiency", "latency"});
  costs.latency = read_time(object, "latency", costs.latency);
  costs.per_message = read_time(object, "per_message", costs.per_message);
  if (object.contains("efficiency")) {
    const std::string text = required_text(object, "efficiency");
    costs.efficiency = at_place("efficiency", [&] { return parse_number(text, 1e-6, 1); });
  }
  return costs;
}

Json costs_to_json(const ClassCosts& costs) {
  Json json{{"per_message", to_string(costs.per_message)}, {"efficiency", costs.efficiency}};
  if (costs.latency > Seconds{}) json["latency"] = to_string(costs.latency);
  return json;
}

}  // namespace

bool Profile::has_plain_costs() const {
  return launch > Seconds{} || reduce_rate || copy_rate || !classes.empty() ||
         other_classes.per_message + other_classes.latency > Seconds{} ||
         other_classes.efficiency < 1;
}

const ClassCosts& Profile::costs(const Link& link) const {
  if (!hosts.empty() && (hosts[link.from] < 0 || hosts[link.from] != hosts[link.to])) {
    const auto between = classes_between_hosts.find(link.link_class);
    if (between != classes_between_hosts.end()) return between->second;
  }
  const auto found = classes.find(link.link_class);
  return found == classes.end() ? other_classes : found->second;
}

Bandwidth Profile::usable_bandwidth(const Link& link) const {
  return std::max(link.bandwidth * costs(link).efficiency, Bandwidth{1});
}

Seconds Profile::per_message(const Fabric& fabric, const Path& path) const {
  Seconds most_expensive{};
  for (const LinkId link : path)
    most_expensive = std::max(most_expensive, costs(fabric.link(link)).per_message);
  return most_expensive;
}

Seconds Profile::latency(const Fabric& fabric, const Path& path) const {
  if (path.empty()) return {};
  const LinkId most_expensive = std::ranges::max(path, {}, [&](LinkId link) {
    const ClassCosts& own = costs(fabric.link(link));
    return own.per_message + own.latency;
  });
  return std::max(fabric.latency(path) + costs(fabric.link(most_expensive)).latency, Seconds{});
}

Profile read_profile(std::string_view text) {
  const Json document = parse_document(text);
  check_keys(document, {"format", "name", "comment", "launch", "reduce_rate", "copy_rate",
                        "default", "classes", "source", "nccl"});
  Profile profile{.name = optional_text(document, "name", ""),
                  .launch = read_time(document, "launch", {}),
                  .reduce_rate = read_rate(document, "reduce_rate"),
                  .copy_rate = read_rate(document, "copy_rate")};
  profile.source = optional_text(document, "source", "");
  if (document.contains("nccl")) {
    profile.nccl = std::make_shared<NcclCosts>(
        at_place("nccl", [&] { return read_nccl_costs(document["nccl"]); }));
  }
  profile.other_classes = at_place(
      "default", [&] { return read_costs(document.value("default", Json::object()), {}); });
  const Json classes = document.value("classes", Json::object());
  if (!classes.is_object()) {
    throw InputError("\"classes\" must be an object with a key for each link class");
  }
  for (const auto& item : classes.items()) {
    profile.classes[item.key()] = at_place(
        "classes." + item.key(), [&] { return read_costs(item.value(), profile.other_classes); });
  }
  return profile;
}

Profile load_profile(const std::string& name_or_path) {
  if (lower(name_or_path) == "ideal") return {};
  return at_place(name_or_path, [&] {
    if (std::error_code ignored; !std::filesystem::exists(name_or_path, ignored)) {
      throw InputError("no such profile or file; write ideal, nccl, or the path of a profile");
    }
    Profile profile = read_profile(read_text_file(name_or_path));
    if (profile.name.empty()) profile.name = name_or_path;
    return profile;
  });
}

Json profile_to_json(const Profile& profile) {
  Json document{{"format", 1}, {"name", profile.name}};
  if (!profile.source.empty()) document["source"] = profile.source;
  if (profile.nccl) {
    document["nccl"] = nccl_costs_to_json(*profile.nccl);
    if (!profile.protocols.empty() || !profile.has_plain_costs()) return document;
  }
  document["launch"] = to_string(profile.launch);
  if (profile.reduce_rate) document["reduce_rate"] = to_string(*profile.reduce_rate);
  if (profile.copy_rate) document["copy_rate"] = to_string(*profile.copy_rate);
  document["default"] = costs_to_json(profile.other_classes);
  document["classes"] = Json::object();
  for (const auto& [name, costs] : profile.classes)
    document["classes"][name] = costs_to_json(costs);
  return document;
}

}  // namespace collsim
