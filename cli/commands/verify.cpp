// `collsim verify`: checks that an MSCCL XML file implements its collective.
#include "algorithms/msccl/import.hpp"
#include "algorithms/msccl/sizes.hpp"
#include "algorithms/verifier.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output.hpp"
#include "cli/tables/msccl_summary.hpp"
#include "sim/reports/msccl.hpp"

namespace collsim::cli {
namespace {

void run_verify(const Arguments& arguments) {
  const std::string& file = arguments.operand;
  const Outputs outputs(arguments, {"json"}, {file});
  const msccl::Document document = msccl::load_xml(file);
  std::optional<std::string> fault;
  try {
    at_place(file, [&] {
      msccl::verified_schedule(document);
      msccl::require_countable_slices(document);
    });
  } catch (const ScheduleFault& found) {
    fault = found.what();
  }
  outputs.emit(fault ? "" : msccl_summary(file, document),
               [&] { return verify_report(file, document, fault); });
  if (fault) throw RunError("{}: {}", file, *fault);
}

}  // namespace

Command verify_command() {
  return {"verify",
          "FILE.xml",
          "Prove an MSCCL XML file right, or name the rank, block and step at fault",
          {"collsim verify allgather.xml"},
          {json_flag()},
          run_verify};
}

}  // namespace collsim::cli
