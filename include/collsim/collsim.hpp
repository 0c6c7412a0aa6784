// The library's public headers, with every type that their signatures use. Others are installed
// because these need them, and may change in any version. See docs/schedules.md.
#pragma once

// Fabrics, units and errors.
#include "base/error.hpp"
#include "base/id.hpp"
#include "base/options.hpp"
#include "base/units.hpp"
#include "base/version.hpp"
#include "topologies/edits.hpp"
#include "topologies/fabric.hpp"
#include "topologies/fabric_json.hpp"
#include "topologies/fabric_options.hpp"
#include "topologies/hardware.hpp"
#include "topologies/load_fabric.hpp"
#include "topologies/presets.hpp"

// Problems, algorithms and their schedules.
#include "algorithms/algorithm.hpp"
#include "algorithms/binding.hpp"
#include "algorithms/collective.hpp"
#include "algorithms/group.hpp"
#include "algorithms/plan.hpp"
#include "algorithms/problem.hpp"
#include "algorithms/registry.hpp"
#include "algorithms/schedule.hpp"
#include "algorithms/traffic/matrix.hpp"
#include "algorithms/verifier.hpp"

// Bounds, forests and MSCCL XML.
#include "algorithms/bound.hpp"
#include "algorithms/forests/forest.hpp"
#include "algorithms/forests/synthesis.hpp"
#include "algorithms/msccl/document.hpp"
#include "algorithms/msccl/export.hpp"
#include "algorithms/msccl/import.hpp"
#include "algorithms/msccl/runtime.hpp"
#include "algorithms/rate.hpp"
#include "topologies/graph/cut.hpp"

// Simulation.
#include "sim/compare.hpp"
#include "sim/model/job.hpp"
#include "sim/network/driver.hpp"
#include "sim/profile.hpp"
#include "sim/report.hpp"
#include "sim/simulate.hpp"
#include "sim/tuning.hpp"

// Real runs.
#include "validation/memory/element.hpp"
#include "validation/runner/job.hpp"
#include "validation/runner/run_locally.hpp"
#include "validation/runner/schedule_stats.hpp"
