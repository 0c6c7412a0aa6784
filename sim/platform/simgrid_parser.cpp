#include "sim/platform/simgrid_parser.hpp"

#include <dlfcn.h>
#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>
#include <simgrid/Exception.hpp>
#include <simgrid/s4u/Engine.hpp>
#include <simgrid/s4u/Host.hpp>
#include <simgrid/s4u/Link.hpp>
#include <simgrid/s4u/NetZone.hpp>
#include <unordered_map>
#include <unordered_set>

#include "base/error.hpp"
#include "base/io/text_file.hpp"
#include "base/os/isolation.hpp"
#include "base/os/process.hpp"

namespace collsim::platform {
namespace {

namespace s4u = simgrid::s4u;

// A few bytes of XML can ask for a fat tree of any size.
constexpr rlim_t most_cpu_seconds = 60;
constexpr rlim_t most_gibibytes = 4;

/// What the forked process leaves behind if a signal ends it.
struct Crash {
  int signal = 0;
  int line = 0;
};

// A signal handler can read only globals.
const int* parser_line = nullptr;  // null once the file is parsed, or if SimGrid hides its counter
int crash_file = -1;

int current_line() {
  return parser_line == nullptr ? 0 : *parser_line;
}

void record_crash(int signal) {
  const Crash crash{signal, current_line()};
  _exit(write(crash_file, &crash, sizeof crash) < 0 ? 2 : 1);
}

void limit_resources() {
  const auto lower_to = [](auto resource, rlim_t most) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = std::min(limit.rlim_cur, most);
    setrlimit(resource, &limit);
  };
  rlim_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  lower_to(RLIMIT_AS, (pages * getpagesize()) + (most_gibibytes << 30U));
  lower_to(RLIMIT_CPU, most_cpu_seconds);
  lower_to(RLIMIT_CORE, 0);
}

/// SimGrid's message on one line, without the `path` of the copy that it read.
InputError refusal(int line, std::string message, const std::string& path) {
  if (const std::size_t at = message.find(path + ':'); at != std::string::npos)
    message.erase(0, message.find(' ', at));
  if (const std::size_t at = message.find("Invalid XML ("); at != std::string::npos)
    message.erase(0, message.find(':', at) + 1);  // the state of its lexer
  message = message.substr(0, message.find(" Existing netpoints:"));
  std::string text;
  for (const std::string& word : words_of(message)) text += ' ' + word;
  return InputError("{}SimGrid refuses it:{}", line > 0 ? fmt::format("line {}: ", line) : "",
                    text);
}

InputError too_large() {
  return InputError(
      "takes over {} s or {} GiB to read; use a smaller platform, or check that routes join all "
      "the hosts of each Dijkstra zone",
      most_cpu_seconds, most_gibibytes);
}

ParsedPlatform parse(const std::string& path) {
  if (s4u::Engine::has_instance())
    throw RunError("a SimGrid platform must be read before this process starts SimGrid");
  std::array<std::string, 4> words{"collsim", "--log=no_loc", "--log=root.thres:critical",
                                   "--log=root.fmt:%m%n"};
  std::array<char*, 5> argv{words[0].data(), words[1].data(), words[2].data(), words[3].data()};
  int argc = words.size();
  // The engine lasts as long as the process.
  const s4u::Engine& engine = *new s4u::Engine(&argc, argv.data());
  for (const int signal : {SIGABRT, SIGSEGV, SIGFPE, SIGXCPU})
    static_cast<void>(std::signal(signal, record_crash));
  static_cast<void>(std::signal(SIGINT, SIG_DFL));

  std::vector<const s4u::Host*> hosts;
  std::unordered_set<const s4u::Host*> seen;  // SimGrid reports a host again as it seals its zone
  s4u::Host::on_creation_cb([&](const s4u::Host& host) {
    if (seen.insert(&host).second) hosts.push_back(&host);
  });
  // Few of SimGrid's errors give the line. Its counter was renamed after 3.32.
  for (const char* name : {"surf_parse_lineno", "simgrid_parse_lineno"}) {
    if (parser_line == nullptr) parser_line = static_cast<const int*>(dlsym(RTLD_DEFAULT, name));
  }
  try {
    engine.load_platform(path);
    engine.seal_platform();
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    throw refusal(current_line(), error.what(), path);
  }
  parser_line = nullptr;

  ParsedPlatform platform;
  for (const s4u::Host* host : hosts)
    platform.hosts.push_back({host->get_name(), host->get_englobing_zone()->get_name()});
  std::unordered_map<const s4u::Link*, int> numbers;
  for (const s4u::Link* link : engine.get_all_links()) {
    numbers.emplace(link, platform.links.size());
    platform.links.push_back({link->get_name(), link->get_bandwidth(), link->get_latency(),
                              link->get_sharing_policy() == s4u::Link::SharingPolicy::FATPIPE});
  }
  platform.route = [hosts, numbers = std::move(numbers)](int from, int to) {
    ParsedRoute route;
    std::vector<s4u::Link*> links;
    try {
      hosts[from]->route_to(hosts[to], links, &route.seconds);
    } catch (const std::logic_error&) {  // Floyd and Dijkstra zones have no such route
      return ParsedRoute{};
    } catch (const simgrid::Exception&) {  // no route joins the hosts' zones
      return ParsedRoute{};
    }
    route.links.reserve(links.size());
    for (const s4u::Link* link : links) route.links.push_back(numbers.at(link));
    return route;
  };
  return platform;
}

}  // namespace

std::string with_parsed_platform(const std::string& xml,
                                 const std::function<std::string(const ParsedPlatform&)>& use) {
  const os::Descriptor input = os::memory_file(xml);
  const os::Descriptor log = os::memory_file("");
  const os::Descriptor crash_record = os::memory_file("");
  const std::string path = fmt::format("/proc/self/fd/{}", input.get());
  const auto task = [&](int /*index*/) {
    dup2(log.get(), STDERR_FILENO);
    crash_file = crash_record.get();
    limit_resources();
    try {
      return use(parse(path));
    } catch (const std::bad_alloc&) {
      throw too_large();
    }
  };
  try {
    std::string result;
    run_in_processes(1, 1, task, [&](int /*index*/, const std::string& text) { result = text; });
    return result;
  } catch (const RunError&) {
    Crash crash;
    if (pread(crash_record.get(), &crash, sizeof crash, 0) <= 0) throw;
    if (crash.signal == SIGXCPU) throw too_large();
    if (crash.signal == SIGABRT) throw refusal(crash.line, read_text_file(os::path_of(log)), path);
    if (crash.line > 0) throw InputError("line {}: SimGrid crashes on this element", crash.line);
    throw InputError("SimGrid crashes on it; check that every host and gateway has a route");
  }
}

}  // namespace collsim::platform
