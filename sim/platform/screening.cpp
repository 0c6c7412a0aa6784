#include "sim/platform/screening.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace collsim::platform {
namespace {

using Attributes = std::map<std::string, std::string, std::less<>>;

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    const bool is_markup = std::string_view("&<>'\"\n").find(letter) != std::string_view::npos;
    result += is_markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
  }
  return result;
}

/// The hosts that a list such as "0-3,8" names.
std::uint64_t count_radicals(const std::string& radicals) {
  std::uint64_t count = 0;
  for (const std::string& range : split(radicals, ',')) {
    const std::vector<std::string> ends = split(range, '-');
    const double first = std::strtod(ends.front().c_str(), nullptr);
    const double last = std::strtod(ends.back().c_str(), nullptr);
    if (last >= first) count += static_cast<std::uint64_t>(std::min(1e9, last - first)) + 1;
  }
  return count;
}

class Screener {
 public:
  Screener(const XmlReader& reader, std::string_view text) : reader_(reader), text_(text) {}

  ScreenedPlatform run() && {
    for (const pugi::xpath_node link : reader_.root().select_nodes("//link"))
      result_.declared_links.emplace(link.node().attribute("id").value());
    result_.xml = fmt::format("{}{}", xml_declaration, doctype);
    copy(reader_.root());
    if (hosts_ == 0 && !reader_.root().select_node("//host|//peer"))
      throw InputError("has no host; add a <host> or a <cluster>");
    return std::move(result_);
  }

 private:
  void assume(const std::string& sentence) {
    if (std::ranges::count(result_.assumptions, sentence) == 0)
      result_.assumptions.push_back(sentence);
  }

  void drop_availability() {
    assume("hosts and links never fail: the platform's profiles of availability are left out");
  }

  void refuse_unsupported(pugi::xml_node element) const {
    const std::string_view name = element.name();
    const auto value = [&](const char* key) { return lower(element.attribute(key).value()); };
    const auto refuse = [&](std::string_view feature, std::string_view remedy) {
      throw InputError("{}: collsim does not model {}; {}", reader_.place(element), feature,
                       remedy);
    };
    if (value("routing") == "wifi" || value("sharing_policy") == "wifi")
      refuse("Wi-Fi", "use wired links");
    // No route crosses a zone that holds one thing.
    if (value("routing") == "vivaldi" &&
        element.select_nodes("host|peer|zone|AS|cluster").size() > 1) {
      refuse("Vivaldi zones, whose latencies come from coordinates", "give links and routes");
    }
    const std::string profile = name == "trace_connect" ? value("kind") : "";
    for (const std::string quantity : {"bandwidth", "latency"}) {
      if (profile == quantity || !value((quantity + "_file").c_str()).empty())
        refuse("a " + quantity + " that varies with time", "remove the profile");
    }
    if (name == "include") {
      throw InputError("{}: SimGrid no longer includes files; write the file's text in place",
                       reader_.place(element));
    }
  }

  /// True if the element is dropped. Records an assumption if dropping it affects the network.
  bool leaves_out(pugi::xml_node element) {
    const std::string_view name = element.name();
    if (name == "config") {
      std::vector<std::string> settings;
      for (const pugi::xml_node setting : element.children("prop")) {
        const std::string_view id = setting.attribute("id").value();
        const std::string_view value = setting.attribute("value").value();
        const auto is_same = [&](const auto& ours) {
          return ours.first == id && ours.second == value;
        };
        if (std::ranges::none_of(model_settings, is_same)) settings.emplace_back(id);
      }
      if (!settings.empty()) assume("the platform's <config> is left out: " + listed(settings, 8));
    }
    if (name == "trace_connect" && std::string_view(element.attribute("kind").value()) != "SPEED")
      drop_availability();
    return is_among(name, {"config", "prop", "trace", "trace_connect", "random", "actor", "process",
                           "disk", "storage", "storage_type", "mount"});
  }

  /// A flat cluster with no backbone gets one that costs nothing, which stands for its switch.
  void classify_cluster(Attributes& attributes) {
    const std::string id = attributes["id"];
    if (attributes.contains("topology") && attributes["topology"] != "FLAT") {
      result_.shaped_clusters.insert(id);
    } else if (!result_.declared_links.contains(id + "_backbone")) {
      const auto is_zero = [&](const char* key) {
        return !attributes.contains(key) || std::strtod(attributes[key].c_str(), nullptr) == 0;
      };
      if (is_zero("bb_bw") && is_zero("bb_lat")) {
        attributes["bb_bw"] = "1e30Bps";
        attributes["bb_sharing_policy"] = "FATPIPE";
      }
      result_.flat_clusters.insert(id);
    }
  }

  Attributes attributes_of(pugi::xml_node element) {
    Attributes attributes;
    for (const pugi::xml_attribute attribute : element.attributes()) {
      const std::string_view key = attribute.name();
      const std::string value = attribute.value();
      if (key == "state_file" && !value.empty()) drop_availability();
      if (key.ends_with("_file")) continue;
      if (is_among(key, {"src", "dst", "gw_src", "gw_dst"})) result_.route_ends.insert(value);
      if (key == "radical") {
        hosts_ += count_radicals(value);
        limits::ranks.check(hosts_);
      }
      if (!attributes.emplace(key, value).second)
        throw InputError("{}: \"{}\" is given twice; keep one", reader_.place(element), key);
    }
    if (const auto routing = attributes.find("routing"); routing != attributes.end()) {
      // The routes are the same, but SimGrid neither searches for each, nor aborts for lack of one.
      if (lower(routing->second) == "dijkstra") routing->second = "DijkstraCache";
      if (lower(routing->second) == "none") routing->second = "Full";
    }
    // SimGrid's DTD has this default, but its parser does not.
    if (std::string_view(element.name()) == "link") attributes.emplace("latency", "0");
    if (std::string_view(element.name()) == "cluster") classify_cluster(attributes);
    return attributes;
  }

  void move_to_line_of(pugi::xml_node node) {
    for (; offset_ < node.offset_debug(); ++offset_) {
      if (text_[offset_] == '\n') result_.xml += '\n';
    }
  }

  void copy(pugi::xml_node node) {
    move_to_line_of(node);
    if (node.type() != pugi::node_element) {
      throw InputError("{}: holds the text \"{}\"; remove it", reader_.place(node.parent()),
                       trim(node.value()).substr(0, 40));
    }
    refuse_unsupported(node);
    if (leaves_out(node)) return;
    // SimGrid 4.0 crashes on a torus, a fat tree or a dragonfly that is in no zone.
    const bool needs_zone =
        node.parent() == reader_.root() && std::string_view(node.name()) == "cluster";
    if (needs_zone) {
      result_.xml += fmt::format("<zone id='zone of {}' routing='Full'>",
                                 escaped(node.attribute("id").value()));
    }
    result_.xml += fmt::format("<{}", node.name());
    for (const auto& [key, value] : attributes_of(node))
      result_.xml += fmt::format(" {}='{}'", key, escaped(value));
    result_.xml += '>';
    for (const pugi::xml_node child : node.children()) copy(child);
    result_.xml += fmt::format("</{}>", node.name());
    if (needs_zone) result_.xml += "</zone>";
  }

  const XmlReader& reader_;
  std::string_view text_;
  std::ptrdiff_t offset_ = 0;
  std::uint64_t hosts_ = 0;
  ScreenedPlatform result_;
};

}  // namespace

ScreenedPlatform screen_platform(const XmlReader& reader, std::string_view text) {
  return Screener(reader, text).run();
}

}  // namespace collsim::platform
