#include "topologies/readers/node_names.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace collsim {
namespace {

constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";
constexpr std::string_view separators = "-_.:/@ ";

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_digit_at(std::string_view name, std::size_t at) {
  return at < name.size() && name[at] >= '0' && name[at] <= '9';
}

std::optional<NodeKind> kind_of_word(std::string_view word, bool numbered) {
  if (is_among(word, {"gpu", "g", "npu", "tpu", "rank", "gcd", "cuda"})) return NodeKind::gpu;
  if (is_among(word, {"nic", "mlx", "hca"})) return NodeKind::nic;
  if (is_among(word, {"cpu", "socket"}) || (word == "numa" && numbered)) return NodeKind::cpu;
  if (is_among(word, {"s", "leaf", "spine", "tor", "core", "rail", "net", "pci", "plx", "pex",
                      "hub", "router", "bridge", "fabric"}) ||
      word.ends_with("switch") || word.ends_with("sw") || (word == "pcie" && numbered))
    return NodeKind::network_switch;
  return std::nullopt;
}

bool names_interface(std::string_view word) {
  return is_among(word, {"ib", "ibp", "ibs", "eth", "en", "eno", "enp", "ens", "roce", "rocep",
                         "rdma", "rdmap", "efa", "bond", "hsn", "cxi", "bnxt", "ionic", "hfi"});
}

struct KindWord {
  std::optional<NodeKind> kind{};
  std::size_t start = 0;
};

/// Returns the last word of a lower-case name that indicates a kind. The last word wins because
/// names go from the whole to the part.
KindWord last_kind_word(std::string_view name) {
  KindWord last;
  for (std::size_t start = name.find_first_of(letters), end = 0; start != std::string::npos;
       start = name.find_first_of(letters, end)) {
    end = std::min(name.find_first_not_of(letters, start), name.size());
    const std::string_view word = name.substr(start, end - start);
    const bool numbered = is_digit_at(name, end);
    // The last letters of "400g" and "l40s" are not the g and the s of "g0" and "s1".
    if (word.size() == 1 && !numbered && is_digit_at(name, start - 1)) continue;
    if (names_interface(word)) {
      // "leaf-ib1" is still a switch, and the s of "enp1s0" means a slot.
      if (last.kind != NodeKind::network_switch)
        last = {numbered || start > 0 ? NodeKind::nic : NodeKind::network_switch, start};
      if (word.size() > 2 && word.ends_with('p')) end = name.find_first_of(separators, end);
    } else if (const std::optional<NodeKind> kind = kind_of_word(word, numbered)) {
      last = {kind, start};
    }
  }
  return last;
}

/// Moves the host to the front of a name: "ib0@gpu01" becomes "gpu01.ib0".
std::string host_first(const std::string& id) {
  const std::size_t at = id.find('@');
  return at == std::string::npos ? id : id.substr(at + 1) + "." + id.substr(0, at);
}

}  // namespace

NodeNames::NodeNames(const std::vector<std::string>& ids) {
  for (const std::string& id : ids) {
    const std::string name = lower(host_first(id));
    const KindWord word = last_kind_word(name);
    if (word.kind != NodeKind::gpu) continue;
    gpus_.insert(name);
    if (word.start == 0) continue;
    const std::size_t length = name.find_last_not_of(separators, word.start - 1) + 1;
    if (length == 0) continue;
    hosts_.insert(name.substr(0, length));
    if (name.starts_with("gpu")) hosts_start_with_gpu_ = true;
  }
}

std::size_t NodeNames::host_length(std::string_view name) const {
  for (std::size_t length = name.size(); length > 0; --length) {
    const bool ends_word = length == name.size() ||
                           separators.find(name[length]) != std::string::npos ||
                           (is_digit_at(name, length - 1) && !is_digit_at(name, length));
    if (ends_word && hosts_.contains(name.substr(0, length))) return length;
  }
  return 0;
}

std::optional<NodeKind> NodeNames::kind_of(const std::string& id) const {
  const std::string whole = lower(host_first(id));
  const std::string_view name = whole;
  const KindWord word = last_kind_word(name);
  // "nic-gpu0" and "ib0-gpu01" are named after a GPU or a host that is listed too.
  if (word.kind == NodeKind::gpu && word.start > 0) {
    const std::string_view owner = name.substr(word.start);
    const std::optional<NodeKind> kind = last_kind_word(name.substr(0, word.start)).kind;
    if (kind && kind != NodeKind::gpu && (gpus_.contains(owner) || hosts_.contains(owner)))
      return kind;
  }
  if (hosts_start_with_gpu_ && name.starts_with("gpu") && word.start == 0)
    return NodeKind::network_switch;
  const std::size_t host = host_length(name);
  if (host == 0) return word.kind;
  if (const std::optional<NodeKind> kind = last_kind_word(name.substr(host)).kind) return kind;
  // This host's GPUs have a GPU keyword after the host name, so a node without one is not a GPU.
  return word.kind == NodeKind::gpu ? NodeKind::network_switch : word.kind;
}

std::string NodeNames::host_of(const std::string& id) const {
  const std::string name = host_first(id);
  if (const std::size_t dot = name.find_first_of(".:/"); dot != std::string::npos)
    return name.substr(0, dot);
  // A prefix before a dash could also be a rack or a model, so accept it only if it looks like a
  // host.
  const std::string host = lower(name.substr(0, host_length(lower(name))));
  const bool is_host = is_digit_at(host, host.size() - 1) &&
                       is_among(host.substr(0, host.find_first_not_of(letters)),
                                {"gpu", "host", "node", "box", "server", "dgx"});
  return is_host ? name.substr(0, host.size()) : "";
}

}  // namespace collsim
