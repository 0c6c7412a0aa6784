#include "sim/reports/mscclpp.hpp"

#include "sim/reports/shared_fields.hpp"

namespace collsim {

Json plan_report(const std::string& command, Json inputs, const mscclpp::Document& plan,
                 Rank root) {
  Json channel_types = Json::array();
  for (const auto type : plan.channel_types()) channel_types.push_back(mscclpp::name_of(type));
  Json json = report::heading(command, std::move(inputs));
  json.update(Json{{"runtime", "mscclpp"},
                   {"name", plan.name},
                   {"collective", to_string(plan.collective)},
                   {"ranks", plan.gpus.size()},
                   {"root", is_rooted(plan.collective) && root.valid() ? Json(root.value) : Json()},
                   {"placement", placement_name(plan.in_place)},
                   {"protocol", plan.protocol()},
                   {"channel_types", std::move(channel_types)},
                   {"min_size_bytes", plan.min_size.count},
                   {"max_size_bytes", plan.largest_size().count},
                   {"size_multiple_bytes", plan.size_multiple().count},
                   {"max_blocks_per_rank", plan.most_blocks()},
                   {"max_steps_per_block", plan.most_operations()},
                   {"scratch_bytes", plan.scratch_at(plan.largest_size()).count}});
  return json;
}

Json deploy_report(Json inputs, const Problem& problem, const Deployment& deployment,
                   const std::vector<std::string>& files) {
  const auto us = [](Seconds time) { return report::figure(microseconds(time)); };
  Json json = report::heading("deploy", std::move(inputs));
  json.update(Json{{"collective", to_string(problem.collective())},
                   {"ranks", problem.ranks()},
                   {"bands", Json::array()},
                   {"results", Json::array()},
                   {"skipped", Json::array()}});
  for (std::size_t next = 0; const Band& band : deployment.bands) {
    json["bands"].push_back({{"file", files[next++]},
                             {"name", band.name},
                             {"algorithm", band.file->algorithm},
                             {"protocol", band.file->protocol},
                             {"min_size_bytes", band.min_size.count},
                             {"max_size_bytes", band.max_size.count},
                             {"size_multiple_bytes", band.file->size_multiple.count},
                             {"max_blocks_per_rank", band.file->thread_blocks}});
  }
  for (const DeployedSize& row : deployment.sizes) {
    const NcclDetails range = row.nccl.nccl.value_or(NcclDetails{});
    json["results"].push_back(
        {{"size_bytes", row.nccl.size.count},
         {"file", row.band ? Json(files[*row.band]) : Json()},
         {"time_us", row.band ? us(row.time) : Json()},
         {"speedup_over_nccl", row.band ? report::figure(row.gain()) : Json()},
         {"obstacle", row.obstacle.empty() ? Json() : Json(row.obstacle)},
         {"nccl_time_us", us(row.nccl.time)},
         {"nccl_low_us", us(range.low)},
         {"nccl_high_us", us(range.high)}});
  }
  for (const Skipped& one : deployment.skipped)
    json["skipped"].push_back({{"algorithm", one.algorithm}, {"reason", one.reason}});
  report::add_resolved_fabric(json, problem.fabric());
  return json;
}

}  // namespace collsim
