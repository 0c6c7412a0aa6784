#include "validation/emulation/namespaces.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>

#include <filesystem>
#include <fstream>

#include "base/error.hpp"
#include "base/os/launcher.hpp"
#include "base/os/process.hpp"
#include "base/text.hpp"

namespace collsim::real {
namespace {

bool write_setting(const std::string& path, const std::string& value) {
  return static_cast<bool>(std::ofstream(path) << value << std::flush);
}

void require_setting(const std::string& path, const std::string& value) {
  if (!write_setting(path, value)) throw RunError("emulation cannot write {}", path);
}

std::string find_program(const std::string& name) {
  // Ordinary users' paths leave out sbin.
  for (const std::string& folder :
       split(os::environment_variable("PATH").value_or("") + ":/usr/sbin:/sbin", ':')) {
    const std::filesystem::path path = std::filesystem::path(folder) / name;
    if (!folder.empty() && access(path.c_str(), X_OK) == 0) return path;
  }
  throw RunError("emulation needs the program {}; install iproute2", name);
}

}  // namespace

void leave_the_host_network() {
  const uid_t user = geteuid();
  const gid_t group = getegid();
  if (unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) {
    const std::string cause = os::system_error_text();
    if (unshare(CLONE_NEWNET) == 0) return;  // root needs no user namespace
    throw RunError(
        "emulation cannot make a user namespace: {}; allow them (sysctl user.max_user_namespaces), "
        "or run as root",
        cause);
  }
  require_setting("/proc/self/setgroups", "deny");
  require_setting("/proc/self/uid_map", fmt::format("0 {} 1", user));
  require_setting("/proc/self/gid_map", fmt::format("0 {} 1", group));
}

NetworkNamespace NetworkNamespace::current() {
  os::Descriptor handle(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC));
  if (!handle.is_open())
    throw RunError("emulation cannot hold a namespace: {}", os::system_error_text());
  return NetworkNamespace(std::move(handle));
}

NetworkNamespace NetworkNamespace::create() {
  if (unshare(CLONE_NEWNET) != 0)
    throw RunError("emulation cannot make a network namespace: {}", os::system_error_text());
  const std::string settings = "/proc/sys/net/";  // these are the new namespace's own
  require_setting(settings + "ipv4/ip_forward", "1");
  require_setting(settings + "ipv4/conf/all/rp_filter", "0");
  require_setting(settings + "ipv4/conf/default/rp_filter", "0");
  require_setting(settings + "ipv4/tcp_slow_start_after_idle", "0");
  require_setting(settings + "ipv4/tcp_no_metrics_save", "1");
  write_setting(settings + "ipv6/conf/default/disable_ipv6", "1");  // the kernel may have no IPv6
  return current();
}

void NetworkNamespace::enter() const {
  if (setns(handle_.get(), CLONE_NEWNET) != 0)
    throw RunError("emulation cannot enter a namespace: {}", os::system_error_text());
}

std::string NetworkNamespace::path() const {
  return os::path_of(handle_);
}

void NetworkNamespace::configure(const std::string& program, const std::string& commands) const {
  if (commands.empty()) return;
  enter();
  const os::ProgramResult result =
      os::run_and_capture({{find_program(program), "-batch", "-"}, commands, true});
  if (result.status != 0) {
    throw RunError("emulation needs veth and tbf in the kernel, and {} {}: {}", program,
                   os::describe_exit_status(result.status), trim(result.output));
  }
}

}  // namespace collsim::real
