kedge_library(kedge_store . kedge_proto)
target_link_libraries(kedge_store PRIVATE RocksDB::rocksdb-shared PkgConfig::sodium fmt::fmt ZLIB::ZLIB)
