#include "base/os/reply.hpp"

#include "base/error.hpp"
#include "base/os/descriptor.hpp"

namespace collsim::os {
namespace {

// Every reply ends with one of these markers, so a truncated reply can be detected.
constexpr std::string_view success_marker = "\n<done>";
constexpr std::string_view input_error_marker = "\n<input>";
constexpr std::string_view failure_marker = "\n<failed>";

std::string run_and_encode(const std::function<std::string()>& task) {
  try {
    return task().append(success_marker);
  } catch (const InputError& error) {
    return std::string(error.what()).append(input_error_marker);
  } catch (const std::bad_alloc&) {
    return std::string("out of memory").append(failure_marker);
  } catch (const std::exception& error) {
    return std::string(error.what()).append(failure_marker);
  } catch (...) {
    return std::string("an unknown exception").append(failure_marker);
  }
}

}  // namespace

int send_reply(int pipe, const std::function<std::string()>& task) {
  const std::string reply = run_and_encode(task);
  return write_all(pipe, reply) && is_success_reply(reply) ? 0 : 1;
}

bool is_success_reply(std::string_view output) {
  return output.ends_with(success_marker);
}

std::optional<std::string> parse_reply(std::string output) {
  const auto strip = [&](std::string_view end) {
    if (!output.ends_with(end)) return false;
    output.resize(output.size() - end.size());
    return true;
  };
  if (strip(success_marker)) return output;
  if (strip(input_error_marker)) throw InputError("{}", output);
  if (strip(failure_marker)) throw RunError("{}", output);
  return std::nullopt;
}

}  // namespace collsim::os
