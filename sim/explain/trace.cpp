#include "sim/explain/trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>

#include "base/error.hpp"
#include "base/io/json_writer.hpp"
#include "sim/explain/explanation.hpp"
#include "topologies/cables.hpp"
#include "topologies/routing/striping.hpp"

namespace collsim {
namespace {

constexpr int overview_process = 1;
constexpr int links_process = 2;
constexpr int sample_count = 200;

std::string json_string(const std::string& text) {
  return json_text(Json(text));
}

/// The lane that receives each connection's messages.
IdVector<ConnectionId, LaneId> receiving_lanes(const Schedule& schedule) {
  IdVector<ConnectionId, LaneId> lanes(schedule.connections.size());
  for (const Program& program : schedule.programs) {
    for (const LaneId lane : program.lanes.ids()) {
      for (int index = 0; index < program.lanes[lane].size(); ++index) {
        const ConnectionId from = program.lanes[lane].step(index).receive;
        if (from.valid()) lanes[from] = lane;
      }
    }
  }
  return lanes;
}

// Events are written as text: a tree of JSON values would take ten times the memory.
class TraceWriter {
 public:
  TraceWriter(const Timeline& timeline, std::span<const Job> jobs, const Fabric& fabric)
      : timeline_(timeline), jobs_(jobs), fabric_(fabric) {}

  std::string write(const std::string& title) && {
    text_ = fmt::format(R"({{"displayTimeUnit":"ns","otherData":{{"title":{}}},"traceEvents":[)",
                        json_string(title));
    name_process(overview_process, "critical path of " + title);
    name_process(links_process, "links");
    for (int job = 0; job < std::ssize(jobs_); ++job) add_tracks(job);
    for (const Activity& activity : timeline_.activities) add_activity(activity);
    add_counters();
    text_.pop_back();
    return std::move(text_) + "\n]}\n";
  }

 private:
  /// A rank's process and first lane. As in an operating system, thread ids are unique across
  /// processes.
  struct Tracks {
    int process;
    int first_thread;
  };

  template <class... Args>
  void event(fmt::format_string<Args...> fields, Args&&... args) {
    text_ += "\n{";
    text_ += fmt::format(fields, std::forward<Args>(args)...);
    text_ += "},";
  }

  void name_process(int process, const std::string& name) {
    event(R"("ph":"M","name":"process_name","pid":{},"args":{{"name":{}}})", process,
          json_string(name));
  }

  int add_thread(int process, const std::string& name) {
    event(R"("ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}})", process,
          next_id_, json_string(name));
    return next_id_++;
  }

  /// Microseconds, rounded to Perfetto's resolution of 1 ns so that adjacent slices never overlap.
  double timestamp(int job, Seconds time) const {
    return std::round(microseconds(timeline_.jobs[job].launch + time) * 1e3) / 1e3;
  }

  void add_tracks(int job) {
    const Schedule& schedule = *jobs_[job].schedule;
    const std::string group = jobs_.size() > 1 ? fmt::format("group {} ", job) : "";
    const int thread = add_thread(overview_process, group + "critical path");
    for (const int index : critical_chain(timeline_, job))
      add_slice(timeline_.activities[index], overview_process, thread);
    receiving_.push_back(receiving_lanes(schedule));
    IdVector<Rank, Tracks>& tracks = tracks_.emplace_back();
    for (const Rank rank : schedule.programs.ids()) {
      const int process = next_id_++;
      const NodeId node = schedule.is_switch(rank)
                              ? schedule.switches[rank.value - schedule.shape.ranks]
                              : jobs_[job].gpus[rank];
      name_process(process,
                   fmt::format("{}rank {} ({})", group, rank.value, fabric_.node(node).id));
      tracks.add({process, next_id_});
      for (const LaneId lane : schedule.programs[rank].lanes.ids())
        add_thread(process, fmt::format("lane {}", lane.value));
    }
  }

  const Connection& connection_of(const Activity& activity) const {
    return jobs_[activity.job].schedule->connections[activity.connection];
  }

  void add_slice(const Activity& activity, int process, int thread) {
    static constexpr std::array names{"reduce", "copy", "prepare", "send", "latency"};
    const std::string_view kind = names.at(static_cast<std::size_t>(activity.kind));
    const bool sends = activity.kind >= ActivityKind::overhead && activity.connection.valid();
    const double start = timestamp(activity.job, activity.start);
    event(R"("ph":"X","name":"{}{}","cat":"{}","pid":{},"tid":{},"ts":{:.3f},"dur":{:.3f},)"
          R"("args":{{"rank":{},"step":{},"slice":{},"bytes":{},"unhindered_us":{:.3f}}})",
          kind, sends ? fmt::format(" to rank {}", connection_of(activity).to.value) : "", kind,
          process, thread, start, timestamp(activity.job, activity.end) - start,
          activity.rank.value, activity.at.index, activity.slice, activity.bytes.count,
          microseconds(activity.unhindered));
  }

  // A message in flight does not occupy its lane, so only its arrival is shown.
  void add_activity(const Activity& activity) {
    if (activity.kind != ActivityKind::flight) {
      const Tracks& tracks = tracks_[activity.job][activity.rank];
      add_slice(activity, tracks.process, tracks.first_thread + activity.at.lane.value);
      return;
    }
    const Tracks& tracks = tracks_[activity.job][connection_of(activity).to];
    event(R"("ph":"i","s":"t","name":"arrival from rank {}","pid":{},"tid":{},"ts":{:.3f})",
          activity.rank.value, tracks.process,
          tracks.first_thread + receiving_[activity.job][activity.connection].value,
          timestamp(activity.job, activity.end));
  }

  struct Sample {
    double flows = 0;  ///< the mean number of flows over the interval
    double bytes = 0;  ///< the bytes of the messages that ended in the interval
  };

  IdVector<LinkId, std::vector<Sample>> sample_links(double interval_us) const {
    IdVector<LinkId, std::vector<Sample>> links(fabric_.links().size());
    const Striping striping(fabric_);
    for (const Activity& activity : timeline_.activities) {
      if (activity.kind != ActivityKind::transfer) continue;
      const Seconds launch = timeline_.jobs[activity.job].launch;
      const double from = microseconds(launch + activity.start) / interval_us;
      const double to = microseconds(launch + activity.end) / interval_us;
      const int last = std::min(static_cast<int>(to), sample_count - 1);
      for (const auto [link, share] : striping.link_shares(connection_of(activity).path)) {
        links[link].resize(sample_count + 1);
        links[link][last].bytes += share * static_cast<double>(activity.bytes.count);
        for (int i = static_cast<int>(from); i <= last; ++i)
          links[link][i].flows += std::min(to, i + 1.0) - std::max<double>(from, i);
      }
    }
    return links;
  }

  void add_counters() {
    const double interval_us =
        microseconds(std::ranges::max(timeline_.jobs, {}, &JobEnd::time).time) / sample_count;
    if (interval_us <= 0) return;
    const IdVector<LinkId, std::vector<Sample>> links = sample_links(interval_us);
    const std::vector<Cable> cables = cables_of(fabric_);
    const IdVector<LinkId, int> positions = cable_positions(fabric_);
    for (const LinkId link : links.ids()) {
      const Cable& cable = cables[positions[link]];
      const std::string name =
          json_string(fmt::format("{} -> {}{}", fabric_.node(fabric_.link(link).from).id,
                                  fabric_.node(fabric_.link(link).to).id,
                                  cable.siblings > 1 ? fmt::format(" #{}", cable.number) : ""));
      std::string previous_values;
      double sent = 0;
      for (int i = 0; i < std::ssize(links[link]); ++i) {
        std::string values =
            fmt::format(R"("flows":{:.3f},"MB sent":{:.6f})", links[link][i].flows, sent / 1e6);
        sent += links[link][i].bytes;
        if (values == previous_values) continue;
        previous_values = std::move(values);
        event(R"("ph":"C","name":{},"pid":{},"ts":{:.3f},"args":{{{}}})", name, links_process,
              i * interval_us, previous_values);
      }
    }
  }

  const Timeline& timeline_;
  std::span<const Job> jobs_;
  const Fabric& fabric_;
  std::vector<IdVector<Rank, Tracks>> tracks_;             // by job
  std::vector<IdVector<ConnectionId, LaneId>> receiving_;  // by job
  int next_id_ = links_process + 1;
  std::string text_;
};

}  // namespace

std::string perfetto_trace(const std::string& title, const Timeline& timeline,
                           std::span<const Job> jobs, const Fabric& fabric) {
  constexpr std::size_t max_events = 4'000'000;
  if (timeline.activities.size() > max_events) {
    throw InputError("{} events are too many for a trace, whose limit is {}; use fewer slices",
                     timeline.activities.size(), max_events);
  }
  return TraceWriter(timeline, jobs, fabric).write(title);
}

}  // namespace collsim
