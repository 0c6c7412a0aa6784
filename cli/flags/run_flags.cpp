#include "cli/flags/run_flags.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/flags/common_flags.hpp"
#include "cli/flags/fabric_flags.hpp"
#include "cli/flags/group_flags.hpp"

namespace collsim::cli {

using namespace real;

namespace {

std::vector<std::string> backends() {
  return {"tcp", "mpi", "gloo", "nccl"};
}
std::vector<std::string> devices() {
  return {"cpu", "cuda"};
}

}  // namespace

std::vector<Flag> job_flags(const std::string& default_sizes) {
  return {
      sizes_flag(default_sizes),
      Flag{"algorithm", 'a', "SPEC",
           "NAME[:key=value,...], a plan in JSON, an MSCCL XML file, or native; by default, all of "
           "ours that apply"}
          .as_repeatable()
          .with_choices({std::string(native_algorithm)}),
      Flag{"backend", 0, "NAME", "tcp, mpi, gloo or nccl", "tcp"}.with_choices(backends()),
      Flag{"device", 0, "NAME",
           "where the buffers are: cpu or cuda (default: cuda for nccl, else cpu)"}
          .with_choices(devices()),
      Flag{"type", 0, "NAME", "float32, float64, float16, bfloat16, int32 or int64", "float32"}
          .with_choices(names_of(all_element_types)),
      Flag{"op", 0, "NAME", "sum, product, min or max", "sum"}.with_choices(
          names_of(all_reduce_ops)),
      Flag{"warmup", 'w', "N", "calls before the timed ones (default: about 30 ms of them)"}
          .recorded_in_report(),
      Flag{"iterations", 'n', "N", "timed calls (default: about 150 ms of them, and at least 3)"}
          .recorded_in_report(),
      Flag{"batch", 0, "N", "calls in a row between barriers (default: about 10 ms of them)"}
          .recorded_in_report(),
      {"timeout", 0, "TIME", "the job ends within this time of a rank's death or stall",
       fmt::format("{}s", real::JobSettings().timeout.count())},
      {"partial", 0, "FILE",
       "holds the sizes so far, until the run ends (default: beside the --json file)"},
      {"rendezvous", 0, "URL", "where ranks meet: env://, tcp://HOST:PORT or file://PATH"},
      {"listen", 0, "INTERFACE", "an interface or address to listen on (default: loopback only)"}};
}

JobSettings job_settings_from(const Arguments& arguments) {
  const auto count = [&](const std::string& flag, int least) {
    return arguments.read_if(flag, integer_from(least, 10'000'000));
  };
  JobSettings settings;
  settings.backend = one_of(arguments, "backend", backends());
  if (settings.backend == "nccl") settings.device = "cuda";
  if (arguments.has("device")) settings.device = one_of(arguments, "device", devices());
  if (settings.backend == "nccl" && settings.device != "cuda")
    throw InputError("--backend nccl needs --device cuda");
  settings.reduction = {arguments.read("type", parse_element_type),
                        arguments.read("op", parse_reduce_op)};
  settings.repeats = {count("warmup", 0), count("iterations", 1), count("batch", 1)};
  settings.timeout = arguments.read("timeout", parse_time);
  if (settings.timeout < Seconds(0.5) || settings.timeout > Seconds(86'400))
    throw InputError("--timeout: {} is not from 500ms to a day", arguments.value("timeout"));
  return settings;
}

std::vector<Bytes> sizes_from(const Arguments& arguments) {
  std::vector<Bytes> sizes;
  for (const std::string& item : split(arguments.value("sizes"), ',')) {
    const bool zero = item == "0" || lower(item) == "0b";
    for (const Bytes size :
         zero ? std::vector<Bytes>(1) : at_place("--sizes", [&] { return parse_sizes(item); })) {
      if (std::ranges::count(sizes, size) == 0) sizes.push_back(size);
    }
  }
  return sizes;
}

Outputs outputs_of_rank(const Arguments& arguments, int rank,
                        const std::vector<std::string>& inputs) {
  return {arguments, std::vector<std::string>(rank == 0 ? 1 : 0, "json"), inputs};
}

Outputs outputs_in_place_of_rank_0(const Arguments& arguments,
                                   const std::vector<std::string>& inputs) {
  try {
    return outputs_of_rank(arguments, 0, inputs);
  } catch (const InputError& error) {
    print_error(fmt::format("collsim: {}\n", error.what()));
    return outputs_of_rank(arguments, 1, inputs);
  }
}

std::string partial_file_from(const Arguments& arguments) {
  namespace fs = std::filesystem;
  fs::path wanted;
  if (arguments.has("partial")) {
    wanted = arguments.read("partial", [](const std::string& path) {
      if (OutputFile(path, {}).may_block()) throw InputError("\"{}\" is not a plain file", path);
      return path;
    });
  } else if (arguments.has("json") && !OutputFile(arguments.value("json"), {}).may_block()) {
    wanted = fs::path(arguments.value("json")).replace_extension("partial.json");
  } else {
    return "";
  }
  fs::path path = wanted;
  std::error_code ignored;
  for (int number = 2; fs::exists(fs::symlink_status(path, ignored)); ++number)
    path = fs::path(wanted).replace_extension(
        fmt::format("{}{}", number, wanted.extension().string()));
  return path;
}

Command make_run_command(std::function<void(const Arguments&)> run) {
  std::vector<Flag> flags{
      {"local", 0, "N", "start N ranks on this host; without it, use mpirun, srun or torchrun"},
      {"fabric", 0, "FABRIC", "the fabric that algorithms are laid on (default: one switch)"}};
  for (const std::vector<Flag>& more : {group_flags(), job_flags("1KiB,1MiB,16MiB")})
    flags.insert(flags.end(), more.begin(), more.end());
  flags.push_back(
      Flag{"probe", 0, "", "also measure pairs of ranks and the reduction rate, for validate"}
          .recorded_in_report());

  return {"run",
          "",
          "Run algorithms on real processes, check every element, and time them",
          {"collsim run --local 2 --sizes 1KiB,1MiB -a ring -a native",
           "collsim run --local 3 -c allgather -s 6000 --type bfloat16 -n 5 --json -"},
          with_fabric_flags(std::move(flags)),
          std::move(run)};
}

}  // namespace collsim::cli
