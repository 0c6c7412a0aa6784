#include "validation/measurements/run_record.hpp"

#include <cmath>

#include "algorithms/traffic/matrix.hpp"
#include "base/error.hpp"
#include "base/io/json.hpp"
#include "base/limits.hpp"
#include "validation/runner/run_report.hpp"

namespace collsim::real {
namespace {

double positive_number(const Json& object, const std::string& key, double max) {
  const std::string text = required_text(object, key);
  return at_place(key, [&] { return parse_number(text, 1e-9, max); });
}

/// A script that rewrites a report may turn 4 into 4.0. Returns the integer in that case.
Json without_point(const Json& value) {
  if (!value.is_number_float()) return value;
  const auto number = value.get<double>();
  const bool is_count = number >= 0 && number < 0x1p53 && number == std::floor(number);
  return is_count ? Json(static_cast<std::uint64_t>(number)) : value;
}

int bounded_integer(const Json& value, const std::string& name, int min, int max) {
  return at_place(name, [&] { return parse_integer(json_text(without_point(value)), min, max); });
}

std::uint64_t count_at(const Json& object, const std::string& key) {
  const Json value = without_point(required(object, key));
  if (!value.is_number_unsigned() || value > limits::largest_size.count)
    throw InputError("{}: {} is not a whole number from 0 to 2^50", key, json_text(value));
  return value;
}

Seconds microseconds_at(const Json& object, const std::string& key) {
  return Seconds(positive_number(object, key, 1e15) / 1e6);
}

template <class Read>
auto read_each(const Json& object, const std::string& key, const Read& read) {
  std::vector<decltype(read(object))> items;
  for_each_item(object, key, [&](const Json& item, const std::string& /*place*/) {
    items.push_back(read(item));
  });
  return items;
}

RunRecord::Result read_result(const Json& json) {
  RunRecord::Result result{{required_text(json, "algorithm"),
                            {count_at(json, "size_bytes")},
                            {},
                            microseconds_at(json, "time_us"),
                            microseconds_at(json, "min_us"),
                            microseconds_at(json, "max_us")},
                           count_at(json, "count"),
                           count_at(json, "wrong")};
  // failure_of quotes these two fields, and needs them to be strings.
  const auto is_text = [&](const char* key) {
    return !json.contains(key) || json[key].is_string();
  };
  if (result.wrong_elements > 0 && !(is_text("algorithm") && is_text("first_wrong")))
    throw InputError("\"algorithm\" and \"first_wrong\" must be strings");
  result.batch = bounded_integer(required(json, "batch"), "batch", 1, 1'000'000'000);
  if (!json.contains("schedule")) return result;
  result.spec = required_text(json["schedule"], "algorithm");
  result.fingerprint = required_text(json["schedule"], "fingerprint");
  const Json& options = required(json, "options");
  bounded_integer(required(options, "slices"), "slices", 1, max_slices);
  for (const auto& option : options.items())
    result.observation.options[option.key()] =
        bounded_integer(option.value(), option.key(), 0, 1'000'000'000);
  return result;
}

HostProbe read_host_probe(const Json& json) {
  const Bytes size{count_at(json, "size_bytes")};
  if (size.count == 0) throw InputError("size_bytes: a probe cannot be of 0 bytes");
  return {size,
          bounded_integer(required(json, "messages"), "messages", 1, max_slices),
          microseconds_at(json, "swap_us"),
          microseconds_at(json, "reduce_us"),
          microseconds_at(json, "copy_us"),
          microseconds_at(json, "pair_us")};
}

void read_probes(const Json& probes, RunRecord& record) {
  const auto rate = [&](const std::string& key) {
    return gigabytes_per_second(positive_number(probes, key, max_bandwidth.gigabytes_per_second()));
  };
  record.rates = DeviceRates{rate("reduce_GBps"), rate("copy_GBps")};
  record.exchanges = read_each(probes, "pairs", [&](const Json& json) {
    const std::vector<Rank> ranks = read_each(json, "ranks", [&](const Json& rank) {
      return Rank(bounded_integer(rank, "the rank", 0, static_cast<int>(record.group.size()) - 1));
    });
    if (ranks.size() != 2 || ranks[0] == ranks[1])
      throw InputError("\"ranks\" must name two ranks");
    return RunRecord::Exchange{
        ranks[0],
        ranks[1],
        {count_at(json, "size_bytes")},
        bounded_integer(required(json, "messages"), "messages", 1, max_slices),
        microseconds_at(json, "time_us")};
  });
  if (probes.contains("host")) record.host_probes = read_each(probes, "host", read_host_probe);
}

}  // namespace

RunRecord parse_run_record(const Json& report) {
  if (const std::string command = optional_text(report, "command", "no command"); command != "run")
    throw InputError("this is a report of {}; give one that `collsim run --json` wrote", command);
  RunRecord record;
  const Json& inputs = required(report, "inputs");
  at_place("inputs", [&] {
    record.collective = parse_collective(required_text(inputs, "collective"));
    record.world_size =
        bounded_integer(required(inputs, "world_size"), "world_size", 1, limits::ranks.most);
    record.group = read_each(inputs, "group", [&](const Json& rank) {
      return bounded_integer(rank, "the rank", 0, record.world_size - 1);
    });
    // A report without "relay" is from a version in which GPUs outside the group always relayed.
    record.relay = optional_bool(inputs, "relay", true);
    record.root = Rank(bounded_integer(required(inputs, "root"), "root", 0, limits::ranks.most));
    record.backend = required_text(inputs, "backend");
    record.device = required_text(inputs, "device");
    record.type = parse_element_type(required_text(inputs, "type"));
    record.op = optional_text(inputs, "op", record.op);
  });
  if (record.collective == Collective::alltoallv) {
    std::vector<std::uint64_t> bytes = read_each(report, "matrix_bytes", [](const Json& entry) {
      return count_at(Json{{"bytes", entry}}, "bytes");
    });
    record.matrix = at_place("matrix_bytes", [&] {
      return std::make_shared<const TrafficMatrix>(
          required_text(inputs, "matrix"), static_cast<int>(record.group.size()), std::move(bytes));
    });
  }
  record.hosts = bounded_integer(required(report, "hosts"), "hosts", 1, limits::ranks.most);
  record.results = read_each(report, "results", read_result);
  for (std::size_t i = 0; i < record.results.size(); ++i) record.results[i].position = i;
  record.skipped = read_each(report, "skipped", [](const Json& skip) {
    return Skip{required_text(skip, "algorithm"), required_text(skip, "reason")};
  });
  if (report.contains("probes")) at_place("probes", [&] { read_probes(report["probes"], record); });
  record.failure = failure_of(report);
  return record;
}

}  // namespace collsim::real
