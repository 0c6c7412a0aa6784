#include "validation/team/rendezvous.hpp"

#include <fmt/format.h>

#include <random>

#include "base/error.hpp"
#include "validation/team/listener.hpp"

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
  // torchrun may keep its own store at MASTER_PORT, and then rank 0 takes the next port.
  const int shift = environment("TORCHELASTIC_USE_AGENT_STORE") == "True" ? 1 : 0;
  const int port =
      shift + at_place("MASTER_PORT", [&] { return parse_integer(*port_text, 1, 65'535 - shift); });
  if (launch.one_host) return Address::loopback().with_port(port);
  return at_place("MASTER_ADDR", [&] { return Address::resolve(*host, port); });
}

/// Sets rank 0's address, or else the file in which rank 0 will publish it.
void locate_rank0(Rendezvous& rendezvous, const std::optional<std::string>& url,
                  const os::Environment& environment) {
  const os::Launch& launch = rendezvous.launch;
  const std::string location = url.value_or("env://");
  const bool has_port = environment("MASTER_PORT") && !launch.stale_port;
  if (!url && !has_port && launch.one_host && !launch.job_name.empty()) {
    rendezvous.file = std::filesystem::temp_directory_path() /
                      fmt::format("collsim-{}-{:x}", getuid(),
                                  std::hash<std::string>()(launch.job_name + launch.job_secret));
  } else if (location == "env://") {
    rendezvous.rank0_address = master_address(launch, environment);
  } else if (location.starts_with("tcp://")) {
    rendezvous.rank0_address =
        at_place("--rendezvous", [&] { return Address::parse(location.substr(6)); });
  } else if (location.starts_with("file://") && location.size() > 7) {
    rendezvous.file = location.substr(7);
  } else {
    throw InputError("--rendezvous: \"{}\" is not env://, tcp://HOST:PORT or file://PATH",
                     location);
  }
}

}  // namespace

std::string random_token() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

Rendezvous plan_rendezvous(const os::Launch& launch, const std::optional<std::string>& url,
                           const std::optional<std::string>& listen,
                           const os::Environment& environment) {
  Rendezvous rendezvous{launch,
                        listen ? at_place("--listen", [&] { return listening_address(*listen); })
                               : Address::loopback()};
  if (launch.size == 1) return rendezvous;
  locate_rank0(rendezvous, url, environment);
  if (!rendezvous.rank0_address) return rendezvous;

  const bool loopback_only = rendezvous.own_address.is_loopback();
  if (loopback_only && !rendezvous.rank0_address->is_loopback()) {
    throw InputError(
        "rank 0 is at {}, but ranks listen only on loopback; to span hosts, name the interface "
        "that joins them, such as --listen eth0",
        rendezvous.rank0_address->host());
  }
  rendezvous.token = environment("COLLSIM_TOKEN").value_or(launch.job_secret);
  if (rendezvous.token.size() > max_token_bytes)
    throw InputError("COLLSIM_TOKEN is longer than {} bytes", max_token_bytes);
  if (!rendezvous.token.empty()) return rendezvous;
  if (!loopback_only) {
    throw InputError(
        "a job that listens beyond loopback needs a token; set COLLSIM_TOKEN to the same secret "
        "on every rank, or meet through file://PATH");
  }
  rendezvous.token =
      fmt::format("user {}, job {}", getuid(), launch.job_name).substr(0, max_token_bytes);
  return rendezvous;
}

Rendezvous open_rendezvous(int ranks, const Address& address) {
  auto listening_socket = std::make_shared<os::Descriptor>(listen_on(address));
  return {.launch = {.size = ranks, .one_host = true},
          .own_address = address,
          .rank0_address = Address::of(*listening_socket),
          .token = random_token(),
          .listening_socket = listening_socket};
}

}  // namespace collsim::real
