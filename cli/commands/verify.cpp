// `collsim verify`: checks that an algorithm's file implements its collective.
#include "algorithms/algorithm_file.hpp"
#include "algorithms/msccl/import.hpp"
#include "algorithms/msccl/sizes.hpp"
#include "algorithms/mscclpp/proof.hpp"
#include "algorithms/plan_file/plan_check.hpp"
#include "algorithms/verifier.hpp"
#include "base/io/json_writer.hpp"
#include "base/text.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output.hpp"
#include "cli/tables/msccl_summary.hpp"
#include "cli/tables/plan_summary.hpp"
#include "sim/reports/msccl.hpp"
#include "sim/reports/mscclpp.hpp"

namespace collsim::cli {
namespace {

/// Returns the fault that `check` finds, if it finds one.
template <class Check>
std::optional<std::string> fault_found_by(const std::string& file, const Check& check) {
  try {
    at_place(file, check);
    return std::nullopt;
  } catch (const ScheduleFault& found) {
    return found.what();
  }
}

// Each of these reports on a file, and returns its fault.

std::optional<std::string> verify_file(const std::string& file, const plans::Document& plan,
                                       const Outputs& outputs) {
  std::optional<std::string> fault = fault_found_by(file, [&] { plans::check_plan(plan); });
  const std::string summary =
      fmt::format("{}: a right {} on {}, in {}\n", file, to_string(plan.shape.collective),
                  counted(plan.shape.ranks, "rank"), counted(plan.moves.size(), "move"));
  outputs.emit(fault ? "" : summary, [&] {
    Json json = report::heading("verify", {{"file", file}});
    json.update({{"collective", to_string(plan.shape.collective)},
                 {"ranks", plan.shape.ranks},
                 {"moves", plan.moves.size()},
                 {"verified", !fault},
                 {"fault", fault ? Json(*fault) : Json()}});
    return json;
  });
  return fault;
}

std::optional<std::string> verify_file(const std::string& file, const mscclpp::Document& plan,
                                       const Outputs& outputs) {
  Rank root = plan.root;
  std::optional<std::string> fault = fault_found_by(file, [&] { root = mscclpp::prove(plan); });
  outputs.emit(fault ? "" : plan_summary(file, plan, root), [&] {
    Json json = plan_report("verify", {{"file", file}}, plan, root);
    json.update({{"verified", !fault}, {"fault", fault ? Json(*fault) : Json()}});
    return json;
  });
  return fault;
}

std::optional<std::string> verify_file(const std::string& file, const msccl::Document& document,
                                       const Outputs& outputs) {
  std::optional<std::string> fault = fault_found_by(file, [&] {
    msccl::verified_schedule(document);
    msccl::require_countable_slices(document);
  });
  outputs.emit(fault ? "" : msccl_summary(file, document),
               [&] { return verify_report(file, document, fault); });
  return fault;
}

void run_verify(const Arguments& arguments) {
  const std::string& file = arguments.operand;
  const Outputs outputs(arguments, {"json"}, {file});
  const std::optional<std::string> fault =
      std::visit([&](const auto& document) { return verify_file(file, document, outputs); },
                 read_algorithm_file(file));
  if (fault) throw RunError("{}: {}", file, *fault);
}

}  // namespace

Command verify_command() {
  return {"verify",
          "FILE",
          "Prove a plan, an MSCCL++ plan or an MSCCL XML file right, or name its fault",
          {"collsim verify allgather.json", "collsim verify allgather.xml"},
          {json_flag()},
          run_verify};
}

}  // namespace collsim::cli
