#include "validation/team/meeting.hpp"

#include <random>

#include "base/error.hpp"
#include "validation/team/door.hpp"

namespace collsim::real {
namespace {

Address listening_address(const std::string& listen) {
  if (const std::optional<Address> address = Address::of_interface(listen)) return *address;
  const Address address = Address::resolve(listen);
  if (address.host() == address.wildcard().host()) {
    throw InputError("other ranks cannot connect to {}; name an interface, such as eth0", listen);
  }
  return address;
}

Address master_address(const os::Launch& launch, const os::Environment& environment) {
  const std::optional<std::string> host = environment("MASTER_ADDR");
  const std::optional<std::string> port_text = environment("MASTER_PORT");
  if (!host || !port_text) {
    throw InputError(
        "the ranks have no place to meet; set MASTER_ADDR and MASTER_PORT, or give --rendezvous "
        "tcp://HOST:PORT or file://PATH");
  }
  // torchrun keeps its own store at that port.
  const int shift = environment("TORCHELASTIC_USE_AGENT_STORE") == "True" ? 1 : 0;
  const int port =
      shift + at_place("MASTER_PORT", [&] { return parse_integer(*port_text, 1, 65'535 - shift); });
  if (launch.one_host) return Address::loopback().with_port(port);
  return at_place("MASTER_ADDR", [&] { return Address::resolve(*host, port); });
}

void choose_place(Meeting& meeting, const std::optional<std::string>& rendezvous,
                  const os::Environment& environment) {
  const os::Launch& launch = meeting.launch;
  const std::string url = rendezvous.value_or("env://");
  const bool has_port = environment("MASTER_PORT") && !launch.stale_port;
  if (!rendezvous && !has_port && launch.one_host && !launch.job_name.empty()) {
    meeting.file = std::filesystem::temp_directory_path() /
                   fmt::format("collsim-{}-{:x}", getuid(),
                               std::hash<std::string>()(launch.job_name + launch.job_secret));
  } else if (url == "env://") {
    meeting.first_rank = master_address(launch, environment);
  } else if (url.starts_with("tcp://")) {
    meeting.first_rank = at_place("--rendezvous", [&] { return Address::parse(url.substr(6)); });
  } else if (url.starts_with("file://") && url.size() > 7) {
    meeting.file = url.substr(7);
  } else {
    throw InputError("--rendezvous: \"{}\" is not env://, tcp://HOST:PORT or file://PATH", url);
  }
}

}  // namespace

std::string random_token() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

Meeting plan_meeting(const os::Launch& launch, const std::optional<std::string>& rendezvous,
                     const std::optional<std::string>& listen, const os::Environment& environment) {
  Meeting meeting{launch, listen ? at_place("--listen", [&] { return listening_address(*listen); })
                                 : Address::loopback()};
  if (launch.size == 1) return meeting;
  choose_place(meeting, rendezvous, environment);
  if (!meeting.first_rank) return meeting;

  const bool loopback_only = meeting.own_address.is_loopback();
  if (loopback_only && !meeting.first_rank->is_loopback()) {
    throw InputError(
        "rank 0 is at {}, but ranks listen only on loopback; to span hosts, name the interface "
        "that joins them, such as --listen eth0",
        meeting.first_rank->host());
  }
  meeting.token = environment("COLLSIM_TOKEN").value_or(launch.job_secret);
  if (meeting.token.size() > most_token_bytes)
    throw InputError("COLLSIM_TOKEN is longer than {} bytes", most_token_bytes);
  if (!meeting.token.empty()) return meeting;
  if (!loopback_only) {
    throw InputError(
        "a job that listens beyond loopback needs a token; set COLLSIM_TOKEN to the same secret "
        "on every rank, or meet through file://PATH");
  }
  meeting.token =
      fmt::format("user {}, job {}", getuid(), launch.job_name).substr(0, most_token_bytes);
  return meeting;
}

Meeting open_meeting(int ranks, const Address& address) {
  auto listener = std::make_shared<os::Descriptor>(listen_on(address));
  return {.launch = {.size = ranks, .one_host = true},
          .own_address = address,
          .first_rank = Address::of(*listener),
          .token = random_token(),
          .listener = listener};
}

}  // namespace collsim::real
