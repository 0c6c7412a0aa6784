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
  std::string fallback;  ///< the default, as a user would write it; "auto" if worked out
  std::string help;
};

/// The NAME of a spec, in lower case, with hyphens for underscores.
std::string spec_name(std::string_view spec);

class Options {
 public:
  /// A first value with no key goes to the first option, so "a100:2" means "a100:nodes=2".
  Options(std::string_view spec, const std::vector<OptionInfo>& known);

  const std::string& text(const std::string& key) const { return values_.at(key); }
  int integer(const std::string& key, int least, int most) const;
  /// Empty where the value is "auto".
  std::optional<int> integer_or_auto(const std::string& key, int least, int most) const;
  double number(const std::string& key, double least, double most) const;
  Bandwidth bandwidth(const std::string& key) const;
  Seconds time(const std::string& key) const;

  /// Every option, defaults included.
  const std::map<std::string, std::string>& values() const { return values_; }

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace collsim
