kedge_library(kedge_machine machine kedge_shell kedge_sandbox)

file(GLOB_RECURSE simulator_sources CONFIGURE_DEPENDS simulator/*.cc)
add_executable(kedge-simulate ${simulator_sources})
target_link_libraries(kedge-simulate PRIVATE kedge_machine CLI11::CLI11)
# Parsing a command line needs no speed, and CLI11 takes a long time to optimise.
set_source_files_properties(simulator/main.cc PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
foreach(target kedge_machine kedge-simulate)
  target_precompile_headers(${target} REUSE_FROM kedge_headers)
endforeach()
