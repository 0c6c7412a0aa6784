// The JSON report of `list`: the presets and the algorithms, with their options.
#pragma once

#include "base/io/json_reader.hpp"

namespace collsim {

Json list_report_json();

}  // namespace collsim
