#pragma once

#include <rocksdb/file_system.h>

#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace kedge {

// The disk, with a way to put off deletions.
//
// If RocksDB 7.8 cannot sync its manifest while it takes in tables, it deletes them, though the manifest may name them
// by then. The database would never open again. Left alone, they are taken up or cleared away when it is next opened.
class SparingFiles : public rocksdb::FileSystemWrapper {
 public:
  SparingFiles() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}

  const char* Name() const override { return "SparingFiles"; }
  rocksdb::IOStatus DeleteFile(const std::string& name, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override;

  // Returns false if it was doing so already.
  bool begin_sparing();
  // Deletes what was spared.
  void end_sparing();

 private:
  std::mutex mutex_;  // RocksDB's own threads delete files too.
  std::optional<std::vector<std::string>> spared_;
};

}  // namespace kedge
