// The NAME[:key=value,...] notation that presets and algorithms share.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.hpp"

namespace collsim {

struct OptionInfo {
  std::string key;
  std::string fallback;  ///< the default, as a user would write it; "auto" if computed
  std::string help;
};

/// Returns the NAME of a spec in lower case, with underscores replaced by hyphens.
std::string spec_name(std::string_view spec);

/// The values of a spec's options. The typed getters throw an InputError that names the key.
class Options {
 public:
  /// A first value without a key sets the first option, so "a100:2" means "a100:nodes=2".
  Options(std::string_view spec, const std::vector<OptionInfo>& known);

  const std::string& text(const std::string& key) const { return values_.at(key); }
  int integer(const std::string& key, int least, int most) const;
  /// Returns nullopt if the value is "auto".
  std::optional<int> integer_or_auto(const std::string& key, int least, int most) const;
  double number(const std::string& key, double least, double most) const;
  Bandwidth bandwidth(const std::string& key) const;
  Seconds time(const std::string& key) const;

  /// Returns every option, defaults included.
  const std::map<std::string, std::string>& values() const { return values_; }

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace collsim
