#include "store/mark.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>

namespace kedge {
namespace {

namespace fs = std::filesystem;

std::string manifest_in(const fs::path& data_dir) {
  std::string name;
  std::ifstream(data_dir / "journal/CURRENT") >> name;
  return name;
}

}  // namespace

Mark::Reading::Reading(const fs::path& data_dir) : data_dir_(data_dir) {
  std::ifstream file(data_dir / kFile);
  is_garbled_ = file.is_open() && !(file >> seq_ >> manifest_bytes_ >> manifest_);
}

std::string Mark::Reading::what_is_lost(std::uint64_t last_seq) const {
  if (is_garbled_) return fmt::format("its file {} cannot be read", kFile);
  if (last_seq < seq_) {
    return fmt::format("it had reached event {}, and {}", seq_,
                       last_seq == 0 ? "is now missing or empty" : fmt::format("now ends at {}", last_seq));
  }
  std::error_code error;
  const bool is_cut =
      manifest_ == manifest_in(data_dir_) && fs::file_size(data_dir_ / "journal" / manifest_, error) < manifest_bytes_;
  return is_cut ? manifest_ + " is cut short" : "";
}

std::string Mark::Reading::loss(std::uint64_t last_seq) const {
  const auto what = what_is_lost(last_seq);
  if (what.empty()) return {};
  return fmt::format(
      "the journal in {} is damaged: {}. Put its files back, or restore a backup into an empty directory",
      data_dir_.string(), what);
}

Mark::Mark(const fs::path& data_dir, std::uint64_t synced_seq)
    : file_(::open((data_dir / kFile).c_str(), O_WRONLY | O_CLOEXEC)),
      manifest_name_(manifest_in(data_dir)),
      manifest_(::open((data_dir / "journal" / manifest_name_).c_str(), O_RDONLY | O_CLOEXEC)) {
  if (file_ >= 0) return;
  // It appears whole or not at all, and then never changes its size.
  const auto draft = (data_dir / kFile).concat(".new");
  file_ = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (!advance(synced_seq) || fsync(file_) != 0 || std::rename(draft.c_str(), (data_dir / kFile).c_str()) != 0)
    unlink(draft.c_str());
}

Mark::~Mark() {
  for (const int descriptor : {file_, manifest_}) {
    if (descriptor >= 0) close(descriptor);
  }
}

bool Mark::advance(std::uint64_t synced_seq) {
  // RocksDB may not have synced the manifest's last bytes yet.
  struct stat about{};
  if (fstat(manifest_, &about) == 0 && about.st_size != manifest_bytes_ && fsync(manifest_) == 0)
    manifest_bytes_ = about.st_size;
  const auto text = fmt::format("{:020} {:020} {:32}\n", synced_seq, manifest_bytes_, manifest_name_);
  return pwrite(file_, text.data(), text.size(), 0) == std::ssize(text);
}

}  // namespace kedge
