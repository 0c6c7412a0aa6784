// The file's first line is the report up to the end of its first result, and each later line is
// another result. At any moment, the complete lines and a closing line therefore make a report.
#include "validation/runner/partial_report.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <fstream>

#include "base/error.hpp"
#include "base/io/json.hpp"
#include "base/os/process.hpp"
#include "validation/runner/run_report.hpp"

namespace collsim::real {
namespace {

std::string up_to_first_result(Json report) {
  report["peak_resident_bytes"] = nullptr;  // measured only at the end of a run
  report.erase("results");
  std::string text = json_text(report);
  text.back() = ',';
  return text + R"("results":[)";
}

std::string closing_line(const std::string& cause) {
  return fmt::format("],\"failure\":{}}}\n", json_text(cause));
}

/// Inserts `line` before the file's closing line, in one write. If the disk is full, the file stays
/// a whole report and grows no more.
void save_line(const std::string& path, off_t offset, const std::string& line) {
  const std::string last = closing_line("the run was interrupted or killed");
  const bool first = offset == 0;
  const os::Descriptor file(
      open(path.c_str(), O_WRONLY | O_CLOEXEC | (first ? O_CREAT | O_EXCL : 0), 0666));
  const auto put = [&](const std::string& text) {
    return pwrite(file.get(), text.data(), text.size(), offset) == std::ssize(text);
  };
  const off_t size = first ? 0 : offset + std::ssize(last);
  if (!file.is_open() || lseek(file.get(), 0, SEEK_END) != size || put(line + last)) return;
  if (first || !put(last) || ftruncate(file.get(), size) != 0) unlink(path.c_str());
}

}  // namespace

PartialReport::PartialReport(std::string fabric_name, int world_size, const Job& job,
                             std::string path)
    : fabric_name_(std::move(fabric_name)),
      world_size_(world_size),
      job_(job),
      path_(std::move(path)),
      file_(os::memory_file("")) {}

void PartialReport::add_last(const JobResult& result) const {
  const std::string before =
      result.points.size() == 1
          ? up_to_first_result(run_report(fabric_name_, world_size_, job_, result))
          : ",";
  const std::string line = before + json_text(last_result(job_, result)) + "\n";
  // The run goes on even if these writes fail, as they may under a limit on the size of files.
  if (!path_.empty()) save_line(path_, lseek(file_.get(), 0, SEEK_CUR), line);
  os::write_all(file_.get(), line);
}

std::optional<Json> PartialReport::read(const std::string& cause) const {
  std::ifstream file(os::path_of(file_));
  std::string text;
  for (std::string line; std::getline(file, line).good();) text += line;
  if (text.empty()) return std::nullopt;
  return std::make_optional(parse_json(text + closing_line(cause)));
}

}  // namespace collsim::real
