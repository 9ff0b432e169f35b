#include "daemon/shell/folder_reader.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "daemon/shell/checkout.h"
#include "daemon/shell/manifest_files.h"
#include "daemon/shell/read_file.h"
#include "reconcilers/core/left_out.h"
#include "reconcilers/schema/limits.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;

// A folder that has not come to rest in this many times its settling time is reported.
constexpr int kRestlessSettles = 15;

// Takes them out of `documents`, and notes them in `content`.
void leave_out_unsupported(std::vector<Document>& documents, const Catalog& catalog, FolderContent& content) {
  std::vector<const json::value*> all;
  all.reserve(documents.size());
  for (const auto& document : documents) all.push_back(&document.value);
  const auto left_out = left_out_of(all, kDefaultNamespace, catalog, true);
  for (const auto& entry : left_out) {
    const auto& about = object_of(&entry);
    Key key{text_at(about, "kind"), text_at(about, "namespace"), text_at(about, "name")};
    if (key.space.empty()) key.space = kDefaultNamespace;
    if (catalog.is_cluster_scoped(key.kind)) key.space.clear();
    content.left_out_keys.insert(key.text());
    content.left_out.push_back(name_as_text(
        fmt::format("{}: {:.80} {:.253}: {}", documents.at(about.at("index").to_number<std::size_t>()).locate("kind"),
                    key.kind, key.name, text_at(about, "reason"))));
  }
  const auto skipped = indices_in(left_out);
  std::vector<Document> kept;
  for (std::size_t i = 0; i < documents.size(); ++i) {
    if (!skipped.contains(i)) kept.push_back(std::move(documents[i]));
  }
  documents = std::move(kept);
}

}  // namespace

std::string name_as_text(std::string_view name) {
  auto text = printable(name);
  // The parser of JSON takes nothing but UTF-8.
  if (is_utf8(text)) return text;
  std::string spelt;
  for (const unsigned char byte : text)
    spelt += byte < 0x80 ? std::string(1, static_cast<char>(byte)) : fmt::format("\\x{:02x}", byte);
  return spelt;
}

struct FolderReader::Scan {
  std::set<fs::path> files;
  Checkout checkout;
  std::string fault;  // the first that shows without reading
  std::string stamp;  // changes with any of the above, and with any file's content
};

FolderReader::Scan FolderReader::scan() const {
  Scan scan;
  const auto report = [&](const fs::path& path, std::string_view what) {
    if (scan.fault.empty()) scan.fault = fmt::format("{}: {}", printable(path.string()), what);
  };
  struct stat about{};
  if (stat(folder_.c_str(), &about) != 0) {
    report(folder_, std::strerror(errno));
  } else if (!S_ISDIR(about.st_mode)) {
    report(folder_, "is not a folder");
  } else if (auto files = files_in(folder_.string())) {
    scan.files = std::move(*files);
    scan.checkout = checkout_of(folder_);
  } else {
    scan.fault = files.error();
  }
  std::string facts;
  for (const auto& file : scan.files) {
    if (stat(file.c_str(), &about) != 0) {
      report(file, std::strerror(errno));
      continue;
    }
    if (!S_ISREG(about.st_mode)) report(file, "is not a regular file");
    facts += fmt::format("{} {} {} {} {}.{} {}.{}\n", file.native(), about.st_dev, about.st_ino, about.st_size,
                         about.st_mtim.tv_sec, about.st_mtim.tv_nsec, about.st_ctim.tv_sec, about.st_ctim.tv_nsec);
  }
  scan.stamp = digest(facts + scan.fault + scan.checkout.revision);
  return scan;
}

// What shows that somebody is in the middle of a change, or "".
std::string FolderReader::unfinished(const Scan& scan) {
  if (!scan.checkout.busy.empty()) return scan.checkout.busy;
  const auto file = scan.fault.empty() ? open_files_.first_among(scan.files) : std::nullopt;
  return file ? printable(file->string()) + ": is still open for writing" : "";
}

std::expected<FolderContent, std::string> FolderReader::read(const Scan& scan, const Wish& wish) const {
  if (!scan.fault.empty()) return std::unexpected(scan.fault);
  // To list the folder anew could miss a part that is moved away and back, which leaves no trace in the stamp.
  auto documents = read_documents({scan.files.begin(), scan.files.end()});
  if (!documents) return std::unexpected(documents.error());
  auto unused = scan.files;
  for (const auto& document : *documents) unused.erase(document.file);
  if (const auto blank = std::ranges::find_if(unused, is_blank_file); blank != unused.end())
    return std::unexpected(printable(blank->string()) + ": is empty; remove it, or put a comment in it");
  if (documents->size() > limits::kApplyObjects)
    return std::unexpected(fmt::format("{}: holds more than {} objects", folder_.string(), limits::kApplyObjects));
  FolderContent content{.revision = scan.checkout.revision, .files = scan.files.size()};
  if (wish.skip_unsupported) leave_out_unsupported(*documents, catalog_, content);
  if (documents->empty())
    return std::unexpected(fmt::format("{}: holds no manifest{}", folder_.string(),
                                       content.left_out.empty() ? "" : " that kedge supports"));
  auto checked = check_documents(*documents, catalog_, "");
  auto lines = locate_problems(*documents, checked.results);
  if (checked.manifests.size() != documents->size()) return std::unexpected(first_problems(std::move(lines.errors)));

  content.warnings = std::move(lines.warnings);
  for (const auto& line : content.left_out) content.warnings.push_back("left out: " + line);
  for (std::size_t i = 0; i < documents->size(); ++i) {
    auto hash = body_hash_of(checked.manifests[i], seal_);
    auto file = name_as_text(fs::path((*documents)[i].file).lexically_relative(folder_).string());
    content.entries.push_back({std::move(checked.manifests[i]), std::move(file), std::move(hash)});
  }
  content.documents = std::move(*documents);
  return content;
}

std::optional<std::expected<FolderContent, std::string>> FolderReader::news(const Scan& scan, const Wish& wish) {
  const auto now = std::chrono::steady_clock::now();
  if (std::exchange(seen_, scan.stamp) != scan.stamp) {
    still_since_ = now;
    open_files_.watch(scan.files);
  }
  open_files_.catch_up();
  if (wish.at_once) open_files_.forget();
  if (scan.stamp == read_ && !wish.again && !wish.at_once) {
    restless_since_.reset();
    return std::nullopt;
  }

  if (auto sign = unfinished(scan); !sign.empty()) {
    read_.clear();
    still_since_ = now;
    restless_since_.reset();
    if (!unfinished_since_) unfinished_since_ = now;
    if (!wish.at_once && now - *unfinished_since_ < wish.settle) return std::nullopt;
    return std::unexpected(std::move(sign));
  }
  unfinished_since_.reset();
  if (!restless_since_) restless_since_ = now;
  if (wish.at_once || scan.stamp == read_ || now - still_since_ >= wish.settle) {
    auto content = read(scan, wish);
    if (const auto after = this->scan(); after.stamp == scan.stamp && unfinished(after).empty()) {
      read_ = scan.stamp;
      restless_since_.reset();
      return content;
    }
    read_.clear();
  }
  if (now - *restless_since_ > kRestlessSettles * wish.settle)
    return std::unexpected(folder_.string() + ": does not stand still");
  return std::nullopt;
}

FolderReader::Look FolderReader::look(const Wish& wish) {
  const auto began = std::chrono::steady_clock::now();
  const auto scanned = scan();
  const auto took = std::chrono::steady_clock::now() - began;
  return {news(scanned, wish), took};
}

}  // namespace kedge
