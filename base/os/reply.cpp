#include "base/os/reply.hpp"

#include "base/error.hpp"
#include "base/os/descriptor.hpp"

namespace collsim::os {
namespace {

// Every reply ends with one of these markers, so a truncated reply can be detected.
constexpr std::string_view succeeded = "\n<done>";
constexpr std::string_view bad_input = "\n<input>";
constexpr std::string_view failed = "\n<failed>";

std::string reply_of(const std::function<std::string()>& task) {
  try {
    return task().append(succeeded);
  } catch (const InputError& error) {
    return std::string(error.what()).append(bad_input);
  } catch (const std::bad_alloc&) {
    return std::string("out of memory").append(failed);
  } catch (const std::exception& error) {
    return std::string(error.what()).append(failed);
  } catch (...) {
    return std::string("an unknown exception").append(failed);
  }
}

}  // namespace

int send_reply(int pipe, const std::function<std::string()>& task) {
  const std::string reply = reply_of(task);
  return write_all(pipe, reply) && is_result(reply) ? 0 : 1;
}

bool is_result(std::string_view output) {
  return output.ends_with(succeeded);
}

std::optional<std::string> open_reply(std::string output) {
  const auto strip = [&](std::string_view end) {
    if (!output.ends_with(end)) return false;
    output.resize(output.size() - end.size());
    return true;
  };
  if (strip(succeeded)) return output;
  if (strip(bad_input)) throw InputError("{}", output);
  if (strip(failed)) throw RunError("{}", output);
  return std::nullopt;
}

}  // namespace collsim::os
