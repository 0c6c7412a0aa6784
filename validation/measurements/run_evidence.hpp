// What a log states of one run, apart from its times. See "Evidence" in docs/triage.md.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/units.hpp"

namespace collsim {

/// A place in a log, and what stands there.
struct LogLine {
  std::string place;  ///< such as "line 12"
  std::string text;   ///< as written, without the process that wrote it

  /// For a sentence, as in `line 12: "Using network Socket"`.
  std::string quoted() const;
};

/// An entry of the list of devices that nccl-tests prints.
struct ListedDevice {
  int rank = 0;
  int group = 0;  ///< of NCCL_TESTS_SPLIT
  std::string host{};
  int index = 0;  ///< among the GPUs that its process sees
};

/// The value of an NCCL_* variable, in lower case.
struct Setting {
  std::string value;
  std::string place;
};

/// The facts that one of NCCL's or RCCL's messages can state.
enum class Sign : std::uint8_t {
  no_rdma_device,
  no_network_plugin,
  sockets,
  nic_with_gpu_direct,
  nic_without_gpu_direct,
  connection_with_gpu_direct,
  send_without_gpu_direct,
  receive_without_gpu_direct,
  nic_too_far,  ///< for GPUDirect RDMA
  nic_on_other_socket,
  via_network,
  via_peer_to_peer,
  via_host_memory,
  peer_to_peer_refused,
  nvls_unavailable,
  nvls_available,
  hosts_share_nvlink,
  hosts_share_no_nvlink,
  iommu_translates
};

/// The RDMA ports, or else the socket interfaces, that NCCL uses on one host.
struct HostPortList {
  std::set<std::string> names{};
  LogLine line{};
};

/// The method that NCCL says it chose for one size. Names are in lower case, as in NCCL_ALGO.
struct StatedMethod {
  std::string algorithm;
  std::string protocol;
  int channels = 0;  ///< 0 if not stated
};

struct RunEvidence {
  std::string place{};  ///< where the run starts; empty in a format that has no lines
  std::string test{};   ///< the collective that the program's name gives, such as all_reduce
  std::string gpu{};    ///< the name of the GPUs, as written
  std::vector<ListedDevice> devices{};
  int gpus_per_process = 1;
  bool several_processes = false;             ///< the launcher was asked for more than one
  int banners = 0;                            ///< more than one if processes ran apart
  std::map<std::string, Setting> settings{};  ///< by their names, in lower case

  /// The first line with each sign, for each host that shows it.
  std::map<Sign, std::map<std::string, LogLine>> signs{};
  std::map<std::string, HostPortList> rdma_ports{};         ///< by host
  std::map<std::string, HostPortList> socket_interfaces{};  ///< by host
  /// By the size in the message. For an allgather or its kin, that may be one rank's block.
  std::map<std::uint64_t, StatedMethod> methods{};
  bool methods_are_by_block = false;
  int channels = 0;  ///< of the communicator; 0 if not stated
  LogLine channels_line{};
  int version = 0;  ///< of NCCL, as 218 for 2.18; 0 if not stated
  LogLine version_line{};

  std::optional<LogLine> crash{};
  std::optional<LogLine> wrong_values{};
  std::vector<LogLine> warnings{};  ///< the first of each wording, errors of the test among them
  Bytes next_to_last_size{};        ///< of those that the banner plans; 0 if it plans one
  Bytes last_size{};                ///< 0 if there is no banner
  Bytes reached{};                  ///< the largest size that has a time
  bool concluded = false;           ///< the lines that follow a table are there
  bool trimmed = false;             ///< an ellipsis stands for some of the output

  /// The first host's line with this sign, or null.
  const LogLine* line_of(Sign sign) const;
  bool shows(Sign sign) const { return signs.contains(sign); }
  /// The setting of this name, in lower case, or null if it is not set.
  const Setting* setting(const std::string& name) const;
  /// The hosts of the devices, in the order in which they first appear.
  std::vector<std::string> hosts() const;
};

}  // namespace collsim
