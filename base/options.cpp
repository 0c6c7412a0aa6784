#include "base/options.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace collsim {
namespace {

std::string normalise_word(std::string_view word) {
  std::string result = lower(trim(word));
  std::ranges::replace(result, '_', '-');
  return result;
}

}  // namespace

std::string spec_name(std::string_view spec) {
  return normalise_word(spec.substr(0, spec.find(':')));
}

Options::Options(std::string_view spec, const std::vector<OptionInfo>& known) {
  std::vector<std::string> keys;
  keys.reserve(known.size());
  for (const OptionInfo& option : known) keys.push_back(option.key);

  if (const std::size_t colon = spec.find(':'); colon != std::string_view::npos) {
    for (const std::string& item : split(spec.substr(colon + 1), ',')) {
      const std::size_t equals = item.find('=');
      const bool bare = equals == std::string::npos;
      if (item.empty() || (bare && (!values_.empty() || keys.empty()))) {
        throw InputError("\"{}\" is not key=value; the keys are {}", item, listed(keys));
      }
      const std::string key = bare ? keys.front() : normalise_word(item.substr(0, equals));
      if (std::ranges::find(keys, key) == keys.end()) {
        throw InputError("unknown option \"{}\"; {}", item.substr(0, equals), suggest(key, keys));
      }
      if (!values_.emplace(key, bare ? item : item.substr(equals + 1)).second) {
        throw InputError("option \"{}\" is given twice; keep one", key);
      }
    }
  }
  for (const OptionInfo& option : known) values_.emplace(option.key, option.fallback);
}

int Options::integer(const std::string& key, int least, int most) const {
  return at_place(key, [&] { return parse_integer(text(key), least, most); });
}

std::optional<int> Options::integer_or_auto(const std::string& key, int least, int most) const {
  if (text(key) == "auto") return std::nullopt;
  return integer(key, least, most);
}

double Options::number(const std::string& key, double least, double most) const {
  return at_place(key, [&] { return parse_number(text(key), least, most); });
}

Bandwidth Options::bandwidth(const std::string& key) const {
  return at_place(key, [&] { return parse_bandwidth(text(key)); });
}

Seconds Options::time(const std::string& key) const {
  return at_place(key, [&] { return parse_time(text(key)); });
}

}  // namespace collsim
