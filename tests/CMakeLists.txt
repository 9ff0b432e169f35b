find_package(GTest CONFIG REQUIRED)
include(GoogleTest)

# One test program for each folder, linked against the libraries given.
function(kedge_test name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  if(NOT sources)
    return()
  endif()
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE GTest::gmock_main ${ARGN})
  target_compile_definitions(${name} PRIVATE KEDGE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  # Optimising test code costs more time to compile than it saves in running.
  target_compile_options(${name} PRIVATE -O0)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)
endfunction()

kedge_test(net_test daemon/net kedge_net)
kedge_test(auth_test daemon/auth kedge_auth)
kedge_test(sandbox_test ops/sandbox kedge_sandbox)
