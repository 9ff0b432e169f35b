#include "store/sparing_files.h"

#include <utility>

namespace kedge {

rocksdb::IOStatus SparingFiles::DeleteFile(const std::string& name, const rocksdb::IOOptions& options,
                                           rocksdb::IODebugContext* debug) {
  if (const std::scoped_lock lock(mutex_); spared_ && name.ends_with(".sst")) {
    spared_->push_back(name);
    return rocksdb::IOStatus::OK();
  }
  return target()->DeleteFile(name, options, debug);
}

bool SparingFiles::begin_sparing() {
  const std::scoped_lock lock(mutex_);
  if (spared_) return false;
  spared_.emplace();
  return true;
}

void SparingFiles::end_sparing() {
  const std::scoped_lock lock(mutex_);
  for (const auto& name : std::exchange(spared_, std::nullopt).value_or(std::vector<std::string>()))
    target()->DeleteFile(name, {}, nullptr).PermitUncheckedError();
}

}  // namespace kedge
