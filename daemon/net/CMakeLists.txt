kedge_library(kedge_net . Boost::headers Threads::Threads)
target_link_libraries(kedge_net PRIVATE Boost::url fmt::fmt ZLIB::ZLIB PUBLIC OpenSSL::SSL)
