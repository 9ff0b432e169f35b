#include "store/mark.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <tuple>

namespace kedge {
namespace {

namespace fs = std::filesystem;

constexpr const char* kMarkFile = "last-event";

std::string manifest_in(const fs::path& data_dir) {
  std::string name;
  std::ifstream(data_dir / "journal/CURRENT") >> name;
  return name;
}

}  // namespace

std::string Mark::loss_in(const fs::path& data_dir, std::uint64_t last_seq) {
  std::uint64_t reached = 0;
  std::uintmax_t manifest_bytes = 0;
  std::string manifest;
  std::ifstream(data_dir / kMarkFile) >> reached >> manifest_bytes >> manifest;
  if (last_seq < reached) {
    return fmt::format("it had reached event {}, and {}", reached,
                       last_seq == 0 ? "is now missing or empty" : fmt::format("now ends at {}", last_seq));
  }
  std::error_code error;
  const bool is_cut =
      manifest == manifest_in(data_dir) && fs::file_size(data_dir / "journal" / manifest, error) < manifest_bytes;
  return is_cut ? manifest + " is cut short" : "";
}

Mark::Mark(const fs::path& data_dir)
    : file_(::open((data_dir / kMarkFile).c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)),
      manifest_name_(manifest_in(data_dir)),
      manifest_(::open((data_dir / "journal" / manifest_name_).c_str(), O_RDONLY | O_CLOEXEC)) {}

Mark::~Mark() {
  for (const int descriptor : {file_, manifest_}) {
    if (descriptor >= 0) close(descriptor);
  }
}

void Mark::advance(std::uint64_t synced_seq) {
  // RocksDB may not have synced the manifest's last bytes yet.
  struct stat about{};
  if (fstat(manifest_, &about) == 0 && about.st_size != manifest_bytes_ && fsync(manifest_) == 0)
    manifest_bytes_ = about.st_size;
  const auto text = fmt::format("{:020} {:020} {:32}\n", synced_seq, manifest_bytes_, manifest_name_);
  std::ignore = pwrite(file_, text.data(), text.size(), 0);
}

}  // namespace kedge
