kedge_library(kedge_net . Boost::headers Threads::Threads)
target_link_libraries(kedge_net PRIVATE Boost::url fmt::fmt ZLIB::ZLIB PUBLIC OpenSSL::SSL)
target_include_directories(kedge_net SYSTEM PRIVATE ${pq_INCLUDE_DIRS})
