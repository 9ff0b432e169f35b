kedge_library(kedge_sandbox ${CMAKE_CURRENT_SOURCE_DIR}
  kedge_proto kedge_catalog kedge_net Boost::json fmt::fmt PkgConfig::re2)

add_executable(kedge-sandbox main.cc)
target_link_libraries(kedge-sandbox PRIVATE kedge_sandbox kedge_allocator CLI11::CLI11)
