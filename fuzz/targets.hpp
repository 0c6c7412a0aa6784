// An entry to each parser, for the fuzzers and for the tests that replay their inputs.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace collsim::fuzz {

/// It may throw an InputError. Any other exception is a fault.
struct Target {
  std::string_view name;
  void (*read)(const std::string& bytes);
};

std::vector<Target> fabric_targets();
std::vector<Target> document_targets();
std::vector<Target> team_targets();

inline std::vector<Target> targets() {
  std::vector<Target> all = fabric_targets();
  for (const Target& target : document_targets()) all.push_back(target);
  for (const Target& target : team_targets()) all.push_back(target);
  return all;
}

inline void require(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(claim);
}

/// Whether the text is plain ASCII. Reports replace bytes that are not UTF-8, and so lose them.
inline bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char letter) { return letter < 128; });
}

/// Requires that `rewrite` takes what we wrote, and writes the same again.
template <class Rewrite>
void require_round_trip(const std::string& written, const Rewrite& rewrite) {
  std::string again;
  try {
    again = rewrite(written);
  } catch (const std::exception& error) {
    throw std::logic_error(std::string("what we wrote is refused: ") + error.what());
  }
  require(again == written, "what we wrote reads back as something else");
}

}  // namespace collsim::fuzz
