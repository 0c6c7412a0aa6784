file(GLOB builtin CONFIGURE_DEPENDS builtin/*.cpp)
collsim_library(algorithms
  algorithm.cpp binding.cpp collective.cpp group.cpp interpreter.cpp plan.cpp problem.cpp
  registry.cpp relay_trees.cpp ring_layout.cpp schedule.cpp schedule_builder.cpp tour.cpp
  verifier.cpp
  verifier/contributors.cpp verifier/history.cpp verifier/memory.cpp verifier/structure.cpp
  ${builtin})
target_sources(collsim_algorithms PRIVATE
  bounds/allgather.cpp bounds/allreduce.cpp bounds/broadcast.cpp
  bounds/cut_words.cpp bounds/methods.cpp rate.cpp
  forests/cut_ledger.cpp forests/flatten.cpp forests/forest.cpp forests/height.cpp forests/outline.cpp forests/packing.cpp forests/synthesis.cpp
  forests/tree_rate.cpp)
target_link_libraries(collsim_algorithms PUBLIC collsim_topologies)
target_sources(collsim_algorithms PRIVATE
  msccl/blocks.cpp msccl/bundles.cpp msccl/document.cpp msccl/export.cpp msccl/import.cpp
  msccl/placement.cpp msccl/planes.cpp msccl/reader.cpp msccl/remedies.cpp msccl/rewrites.cpp
  msccl/runtime.cpp msccl/tasks.cpp msccl/wiring.cpp msccl/writer.cpp)

# Apart, so that a program that only runs schedules needs no LP solver.
collsim_library(bounds
  bound.cpp bounds/alltoall.cpp bounds/concurrent_flow.cpp)
target_link_libraries(collsim_bounds PUBLIC collsim_algorithms PRIVATE PkgConfig::Clp)

collsim_tests(msccl SOURCES msccl_export_test.cpp msccl_import_test.cpp LIBRARIES collsim_algorithms)
collsim_tests(algorithms
  SOURCES algorithms_test.cpp bound_test.cpp forest_test.cpp interpreter_test.cpp verifier_test.cpp
  LIBRARIES collsim_bounds)
