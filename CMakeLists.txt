cmake_minimum_required(VERSION 3.25)
# `replay --verify` holds a journal's decisions against this version: raise it in each release that changes `decide`.
project(kedge VERSION 0.5.0 LANGUAGES CXX)

option(KEDGE_TESTS "Build the tests" ON)
option(KEDGE_WERROR "Treat warnings as errors" OFF)
option(KEDGE_FUZZ "Build for libFuzzer, with clang" OFF)
set(KEDGE_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# Sources are compiled a dozen at a time, which halves a clean build. So a private name must be unique in its library.
set(CMAKE_UNITY_BUILD ON CACHE BOOL "Compile sources in batches")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_compile_options(-pthread -Wall -Wextra -Wno-missing-field-initializers -fstack-protector-strong)
# g++ 12 reports overlaps and overreads inside std::string's own concatenation that cannot happen.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
# In a batch, g++ takes each source for a header, in which a member of a private type would be a fault.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
if(KEDGE_WERROR)
  add_compile_options(-Werror)
endif()
if(KEDGE_SANITIZE)
  add_compile_options(-fsanitize=${KEDGE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${KEDGE_SANITIZE})
endif()
if(KEDGE_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  # Without these, ccache passes over every source that uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()

find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json url)
find_package(CLI11 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(Protobuf REQUIRED)
find_package(RocksDB CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(pq REQUIRED libpq>=14)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(sodium REQUIRED IMPORTED_TARGET libsodium)
pkg_check_modules(systemd REQUIRED IMPORTED_TARGET libsystemd)
pkg_check_modules(yaml REQUIRED IMPORTED_TARGET yaml-0.1)

# A third of a large apply goes to glibc's allocator. The sanitizers bring their own.
add_library(kedge_allocator INTERFACE)
if(NOT KEDGE_SANITIZE)
  pkg_check_modules(jemalloc REQUIRED IMPORTED_TARGET jemalloc)
  target_link_libraries(kedge_allocator INTERFACE PkgConfig::jemalloc)
endif()

include_directories(${PROJECT_SOURCE_DIR})
include_directories(SYSTEM ${PROJECT_BINARY_DIR}/generated)

# One library for each folder: all of its sources but main.cc.
function(kedge_library name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  list(FILTER sources EXCLUDE REGEX "/main\\.cc$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

# A test puts a changed copy in the place of that source, so it must be an object file of its own.
function(kedge_replaceable source)
  set_source_files_properties(${source} TARGET_DIRECTORY kedge_core kedge_engine PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# Most sources spend a third of their time to compile in these headers. Each still includes what it uses.
file(CONFIGURE OUTPUT generated/empty.cc CONTENT "")
add_library(kedge_headers OBJECT ${PROJECT_BINARY_DIR}/generated/empty.cc)
target_link_libraries(kedge_headers PRIVATE Boost::json fmt::fmt protobuf::libprotobuf)
target_precompile_headers(kedge_headers PRIVATE
  <algorithm> <chrono> <expected> <filesystem> <functional> <map> <ranges> <set> <boost/json/value.hpp> <fmt/format.h>
  <google/protobuf/extension_set.h> <google/protobuf/generated_message_reflection.h> <google/protobuf/message.h>)

add_subdirectory(proto)
add_subdirectory(store)
add_subdirectory(reconcilers)
add_subdirectory(daemon)
add_subdirectory(ops)
foreach(library schema generators core engine api metrics shell cli sandbox)
  target_precompile_headers(kedge_${library} REUSE_FROM kedge_headers)
endforeach()
if(KEDGE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
