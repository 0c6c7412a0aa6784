// Reads SimAI's topology format: a header (nodes, GPUs per server, NVSwitches, other switches,
// links, GPU type), the switches' ids with the NVSwitches first, and then "src dst rate delay
// error_rate" for each duplex link.
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "base/io/text_file.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "topologies/readers/readers.hpp"

namespace collsim {
namespace {

bool is_count(const std::string& word) {
  return word.find_first_not_of("0123456789") == std::string::npos;
}

bool is_simai_header(const std::vector<std::string>& words) {
  return words.size() == 6 && std::all_of(words.begin(), words.end() - 1, is_count) &&
         !is_count(words.back());
}

class SimaiReader {
 public:
  void read_line(const std::vector<std::string>& words) {
    if (header_.empty()) {
      if (!is_simai_header(words)) return;
      for (int i = 0; i < 5; ++i)
        header_.push_back(parse_integer(words[i], i < 2 ? 1 : 0, std::numeric_limits<int>::max()));
      for (const Field field : {nodes, nvswitches, other_switches})
        limits::nodes.check(header_[field]);
      limits::links.check(std::uint64_t{2} * header_[links]);
      model_ = recognise_gpu(words.back());
    } else if (std::ssize(switches_) < header_[nvswitches] + header_[other_switches]) {
      for (const std::string& word : words)
        switches_.push_back(parse_integer(word, 0, header_[nodes] - 1));
    } else if (links_read_ < header_[links] || is_count(words.front())) {
      read_link(words);
    }
  }

  Fabric take_fabric() && {
    if (links_read_ != header_.at(links))
      throw InputError("the header says {} links, but the file has {}", header_[links],
                       links_read_);
    return std::move(fabric_);
  }

 private:
  enum Field : std::uint8_t { nodes, gpus_per_server, nvswitches, other_switches, links };

  void add_nodes() {
    if (std::ssize(switches_) != header_[nvswitches] + header_[other_switches])
      throw InputError("{} switches are listed above, but the header says {}", switches_.size(),
                       header_[nvswitches] + header_[other_switches]);
    std::vector<int> place(header_[nodes], -1);
    for (int i = 0; const int id : switches_) {
      if (place[id] >= 0) throw InputError("switch {} is listed twice above", id);
      place[id] = i++;
    }
    for (int id = 0, gpus = 0; id < header_[nodes]; ++id) {
      if (place[id] < 0) {
        fabric_.add_node({fmt::format("gpu{}", id), NodeKind::gpu,
                          fmt::format("host{}", gpus++ / header_[gpus_per_server]),
                          model_ != nullptr ? model_->name : ""});
      } else {
        const bool inside = place[id] < header_[nvswitches];
        fabric_.add_node({.id = fmt::format("{}switch{}", inside ? "nv" : "", id),
                          .kind = NodeKind::network_switch,
                          .reduces = inside && model_ != nullptr && model_->switch_reduces()});
      }
    }
  }

  void read_link(const std::vector<std::string>& words) {
    if (fabric_.nodes().empty()) add_nodes();
    if (words.size() != 5)
      throw InputError("expected src, dst, rate, delay and error rate, but found {}",
                       counted(words.size(), "word"));
    const NodeId from(parse_integer(words[0], 0, header_[nodes] - 1));
    const NodeId to(parse_integer(words[1], 0, header_[nodes] - 1));
    const bool inside =
        fabric_.node(from).id.starts_with("nv") || fabric_.node(to).id.starts_with("nv");
    // SimAI's rates are in bits, so the case of "bps" cannot matter here.
    const std::string rate =
        lower(words[2]).ends_with("bps") && !words[2].ends_with("Bps") ? lower(words[2]) : words[2];
    fabric_.add_link(from, to,
                     {parse_bandwidth(rate), parse_time(words[3]), inside ? "nvlink" : "net"});
    if (parse_number(words[4], 0, 1) > 0)
      fabric_.assume("error rates are left out: no link loses data");
    ++links_read_;
  }

  std::vector<int> header_;
  std::vector<int> switches_;
  const GpuModel* model_ = nullptr;
  int links_read_ = 0;
  Fabric fabric_;
};

}  // namespace

bool is_simai_topology(std::string_view text) {
  while (const auto line = take_line(text)) {
    if (is_simai_header(words_of(*line))) return true;
  }
  return false;
}

Fabric read_simai_topology(std::string_view text) {
  SimaiReader reader;
  for (std::size_t number = 1; const auto whole = take_line(text); ++number) {
    const std::string_view line = trim(*whole);
    if (line.empty() || line.starts_with('#')) continue;
    at_place(fmt::format("line {}", number), [&] { reader.read_line(words_of(line)); });
  }
  return std::move(reader).take_fabric();
}

}  // namespace collsim
