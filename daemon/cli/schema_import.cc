#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>
#include <optional>

#include "daemon/cli/commands.h"
#include "daemon/cli/output.h"
#include "daemon/cli/sources.h"
#include "daemon/shell/read_file.h"
#include "reconcilers/schema/import/import.h"
#include "reconcilers/schema/text.h"

namespace kedge {
namespace {

namespace fs = std::filesystem;

std::expected<importing::Discovery, std::string> discovery_in(const std::string& file) {
  const auto text = read_file(file);
  auto documents = text ? read_json(*text, file) : std::unexpected(text.error());
  if (!documents) return std::unexpected(documents.error());
  if (documents->size() != 1) return std::unexpected(file + ": expected one Discovery document");
  return importing::Discovery::read(std::move(documents->front()));
}

std::expected<Crd, std::string> crd_to_import(const SchemaArguments& flags) {
  const auto sources = Sources::read(flags.crds);
  if (!sources) return std::unexpected(sources.error());
  std::vector<const Document*> found;
  for (const auto& document : sources->documents()) {
    if (flags.kind.empty() || text_at(object_of(&document.value), "spec.names.kind") == flags.kind)
      found.push_back(&document);
  }
  if (found.size() == 1) return read_crd(*found.front());
  return std::unexpected(fmt::format("{}: holds {}{}", fmt::join(flags.crds, ", "), count_of(found.size(), "CRD"),
                                     flags.kind.empty() ? "; give one, or pick it with --kind" : " of " + flags.kind));
}

std::expected<std::vector<MappingEntry>, std::string> mapping_of(const std::vector<std::string>& files,
                                                                 const std::string& kind) {
  const auto sources = Sources::read(files);
  if (!sources) return std::unexpected(sources.error());
  std::vector<MappingEntry> own;
  for (const auto& document : sources->documents()) {
    auto entries = read_service_mapping(document);
    if (!entries) return std::unexpected(entries.error());
    for (auto& entry : *entries) {
      if (entry.kind != kind) continue;
      if (!entry.errors.empty()) return std::unexpected(entry.errors.front());
      own.push_back(std::move(entry));
    }
  }
  if (own.empty()) print_progress(fmt::format("{}: warning: has no entry for {}", fmt::join(files, ", "), kind));
  return own;
}

std::expected<importing::Imported, std::string> import_as_asked(const SchemaArguments& flags) {
  if (flags.crds.empty() && !flags.mappings.empty())
    return std::unexpected("--mapping describes the references of a CRD, so it needs --crd");
  importing::Order order{.resource = flags.resource, .kind = flags.kind};
  if (!flags.descriptors.empty()) {
    const auto bytes = read_file(flags.descriptors);
    auto descriptors = bytes ? Descriptors::read(*bytes, flags.descriptors) : std::unexpected(bytes.error());
    if (!descriptors) return std::unexpected(descriptors.error());
    order.descriptors = std::move(*descriptors);
  }
  if (!flags.crds.empty()) {
    auto crd = crd_to_import(flags);
    if (!crd) return std::unexpected(crd.error());
    order.crd = std::move(*crd);
  }
  if (!flags.mappings.empty()) {
    auto mapping = mapping_of(flags.mappings, order.crd->kind);
    if (!mapping) return std::unexpected(mapping.error());
    order.mapping = std::move(*mapping);
  }
  const auto discovery = discovery_in(flags.discovery);
  if (!discovery) return std::unexpected(discovery.error());
  return importing::import_kind(*discovery, order);
}

// A reader finds the old file or the new one, even after a crash.
std::error_code replace_file(const fs::path& named, const std::string& text) {
  std::error_code error;
  const auto file = fs::weakly_canonical(fs::absolute(named), error);
  if (!error) fs::create_directories(file.parent_path(), error);
  if (error) return error;
  const auto draft = file.parent_path() / fmt::format(".{}.{}", file.filename().string(), getpid());
  const int out = ::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (out < 0) return {errno, std::generic_category()};
  errno = ENOSPC;  // A short write sets none.
  if (write(out, text.data(), text.size()) != std::ssize(text) || fsync(out) != 0)
    error = {errno, std::generic_category()};
  close(out);
  std::error_code ignored;
  if (const auto old = fs::status(file, ignored); fs::exists(old)) fs::permissions(draft, old.permissions(), ignored);
  if (!error) fs::rename(draft, file, error);
  if (error) fs::remove(draft, ignored);
  return error;
}

// Says what became of the file.
std::expected<std::string, std::string> save(importing::Imported& imported, const std::string& out) {
  std::error_code ignored;
  const bool is_file = !fs::is_directory(out, ignored) && (fs::exists(out, ignored) || out.ends_with(".txtpb"));
  const auto file = is_file ? out : (fs::path(out) / (imported.kind + ".txtpb")).string();
  const bool exists = fs::exists(file, ignored);
  if (exists && !fs::is_regular_file(file, ignored)) return std::unexpected(file + ": is not a regular file");
  const auto existing = exists ? read_file(file) : "";
  if (!existing) return std::unexpected(existing.error());
  const auto text = existing->empty() ? imported.text() : imported.text_over(*existing);
  if (!text) return std::unexpected(fmt::format("{}:{}\n{} is left as it is", file, text.error(), file));
  if (*text == *existing) return file + " unchanged";
  if (const auto error = replace_file(file, *text)) return std::unexpected(file + ": " + error.message());
  return file + (exists ? " updated" : " created");
}

}  // namespace

int run_schema_import(const Arguments& arguments) {
  const auto& flags = arguments.schema;
  auto imported = import_as_asked(flags);
  if (!imported) return fail(imported.error());
  auto result = flags.out.empty() ? imported->text() : save(*imported, flags.out);
  if (!result) return fail(result.error());
  for (const auto& line : split(trim(*result), '\n')) print_line(line);
  for (const auto& note : imported->notes) print_progress(imported->kind + ": " + note);
  return kSuccess;
}

}  // namespace kedge
