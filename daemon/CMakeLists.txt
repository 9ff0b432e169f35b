add_subdirectory(net)
add_subdirectory(auth)

kedge_library(kedge_engine engine kedge_core kedge_store kedge_net)
target_compile_definitions(kedge_engine PRIVATE KEDGE_VERSION="${PROJECT_VERSION}")
kedge_library(kedge_api api kedge_engine kedge_generators)
file(GLOB kubernetes_sources CONFIGURE_DEPENDS api/kubernetes/*.cc)
target_sources(kedge_api PRIVATE ${kubernetes_sources})
kedge_library(kedge_metrics metrics kedge_engine prometheus-cpp::core)
kedge_library(kedge_shell shell kedge_api kedge_auth kedge_metrics kedge_allocator spdlog::spdlog PkgConfig::systemd)
if(NOT KEDGE_SANITIZE)
  set_source_files_properties(shell/free_memory.cc PROPERTIES COMPILE_DEFINITIONS KEDGE_JEMALLOC SKIP_PRECOMPILE_HEADERS ON)
endif()
kedge_library(kedge_cli cli kedge_shell kedge_generators)
add_subdirectory(cli/page)

file(GLOB flag_sources CONFIGURE_DEPENDS cli/flags/*.cc)
add_executable(kedge cli/main.cc ${flag_sources})
target_link_libraries(kedge PRIVATE kedge_cli CLI11::CLI11)
# CLI11 takes a long time to optimise. But the linker takes this program's copies of the standard library's templates
# for all of kedge, so -O0 would slow everything down.
target_compile_options(kedge PRIVATE $<$<CONFIG:Release>:-O1>)
set_target_properties(kedge PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
