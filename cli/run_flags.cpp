#include "cli/run_flags.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "algorithms/msccl/placement.hpp"
#include "cli/group_flags.hpp"
#include "cli/output.hpp"
#include "topologies/error.hpp"
#include "topologies/text.hpp"

namespace collsim::cli {

using namespace real;

namespace {

std::string one_of(const Arguments& arguments, const std::string& flag,
                   const std::vector<std::string>& names) {
  std::string name = lower(arguments.one(flag));
  if (std::ranges::count(names, name) == 0)
    throw InputError("--{}: unknown {} \"{}\"; {}", flag, flag, name, suggest(name, names));
  return name;
}

}  // namespace

std::vector<Flag> job_flags(const std::string& default_sizes) {
  return {
      {"sizes", 's', "SIZES", "a list, or a doubling range such as 1MiB..64MiB", default_sizes},
      {"algorithm", 'a', "SPEC",
       "NAME[:key=value,...], an MSCCL XML file, or native; may be repeated (default: all of ours "
       "that apply)",
       std::nullopt, true},
      {"backend", 0, "NAME", "tcp, mpi, gloo or nccl", "tcp"},
      {"device", 0, "NAME",
       "where the buffers are: cpu or cuda (default: cuda for nccl, else cpu)"},
      {"type", 0, "NAME", "float32, float64, float16, bfloat16, int32 or int64", "float32"},
      {"op", 0, "NAME", "sum, product, min or max", "sum"},
      {"warmup", 'w', "N", "calls before the timed ones (default: about 30 ms of them)"},
      {"iterations", 'n', "N", "timed calls (default: about 150 ms of them, and at least 3)"},
      {"batch", 0, "N", "calls in a row between barriers (default: about 10 ms of them)"},
      {"timeout", 0, "TIME", "the job ends within this time of a rank's death or stall", "30s"},
      {"rendezvous", 0, "URL", "where ranks meet: env://, tcp://HOST:PORT or file://PATH"},
      {"listen", 0, "INTERFACE", "an interface or address to listen on (default: loopback only)"}};
}

JobSettings settings_from(const Arguments& arguments) {
  const auto count = [&](const std::string& flag, int least) -> std::optional<int> {
    if (!arguments.has(flag)) return std::nullopt;
    return at_place("--" + flag,
                    [&] { return parse_integer(arguments.one(flag), least, 10'000'000); });
  };
  JobSettings settings;
  settings.backend = one_of(arguments, "backend", {"tcp", "mpi", "gloo", "nccl"});
  if (settings.backend == "nccl") settings.device = "cuda";
  if (arguments.has("device")) settings.device = one_of(arguments, "device", {"cpu", "cuda"});
  if (settings.backend == "nccl" && settings.device != "cuda")
    throw InputError("--backend nccl needs --device cuda");
  settings.reduction = {
      at_place("--type", [&] { return parse_element_type(arguments.one("type")); }),
      at_place("--op", [&] { return parse_reduce_op(arguments.one("op")); })};
  settings.repeats = {count("warmup", 0), count("iterations", 1), count("batch", 1)};
  settings.timeout = at_place("--timeout", [&] { return parse_time(arguments.one("timeout")); });
  if (settings.timeout < Seconds(0.5) || settings.timeout > Seconds(86'400))
    throw InputError("--timeout: {} is not from 500ms to a day", arguments.one("timeout"));
  return settings;
}

std::vector<Bytes> sizes_from(const Arguments& arguments) {
  std::vector<Bytes> sizes;
  for (const std::string& item : split(arguments.one("sizes"), ',')) {
    const bool zero = item == "0" || lower(item) == "0b";
    for (const Bytes size :
         zero ? std::vector<Bytes>(1) : at_place("--sizes", [&] { return parse_sizes(item); })) {
      if (std::ranges::count(sizes, size) == 0) sizes.push_back(size);
    }
  }
  return sizes;
}

std::vector<std::string> algorithm_files(const Arguments& arguments) {
  std::vector<std::string> files;
  for (const std::string& spec : arguments.values.at("algorithm")) {
    if (const std::optional<std::string> file = msccl::file_of(spec)) files.push_back(*file);
  }
  return files;
}

Command run_command_with(std::function<void(const Arguments&)> run) {
  std::vector<Flag> flags{
      {"local", 0, "N", "start N ranks on this host; without it, use mpirun, srun or torchrun"},
      {"fabric", 0, "FABRIC", "the fabric that algorithms are laid on (default: one switch)"}};
  for (const std::vector<Flag>& more : {group_flags(), job_flags("1KiB,1MiB,16MiB")})
    flags.insert(flags.end(), more.begin(), more.end());
  flags.push_back(
      {"probe", 0, "", "also measure pairs of ranks and the reduction rate, for validate"});
  flags.push_back(json_flag());
  return {"run",
          "",
          "Run algorithms on real processes, check every element, and time them",
          {"collsim run --local 2 --sizes 1KiB,1MiB -a ring -a native",
           "collsim run --local 3 -c allgather -s 6000 --type bfloat16 -n 5 --json -"},
          flags,
          std::move(run)};
}

std::vector<std::string> words_of(const Arguments& arguments, const std::vector<Flag>& flags) {
  std::vector<std::string> words;
  for (const Flag& flag : flags) {
    for (const std::string& value : arguments.values.at(flag.name)) {
      words.push_back("--" + flag.name);
      if (!flag.value_name.empty()) words.push_back(value);
    }
  }
  return words;
}

std::string runner_path() {
  std::error_code ignored;
  const std::filesystem::path path =
      std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / "collsim-run";
  if (access(path.c_str(), X_OK) != 0)
    throw RunError("{} is missing; scripts/build makes it", path.string());
  return path;
}

}  // namespace collsim::cli
