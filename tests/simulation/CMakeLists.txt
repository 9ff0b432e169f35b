kedge_library(kedge_machine machine kedge_shell kedge_sandbox)

file(GLOB_RECURSE simulator_sources CONFIGURE_DEPENDS simulator/*.cc)
list(FILTER simulator_sources EXCLUDE REGEX "/main\\.cc$")
add_library(kedge_simulator STATIC ${simulator_sources})
target_link_libraries(kedge_simulator PUBLIC kedge_machine)
set_source_files_properties(simulator/story/hints.cc PROPERTIES
  COMPILE_DEFINITIONS KEDGE_HINTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}/hints")
foreach(library machine simulator)
  target_precompile_headers(kedge_${library} REUSE_FROM kedge_headers)
endforeach()

add_executable(kedge-simulate simulator/main.cc)
target_link_libraries(kedge-simulate PRIVATE kedge_simulator CLI11::CLI11)

kedge_test(simulator_test simulator_checks kedge_simulator)
kedge_suites(simulator_test Builtin/Life)
add_test(NAME Simulator.RepeatsASeedInAnotherProcess COMMAND sh -c
  "one=$($0 --seed 1 --transcript) && two=$($0 --seed 1 --transcript) && [ \"$one\" = \"$two\" ]"
  $<TARGET_FILE:kedge-simulate>)

# For ops/plant-bugs: the simulator with a patched copy of one source. An object comes ahead of the libraries, so the
# linker never takes the original from its archive.
file(GLOB patches CONFIGURE_DEPENDS planted/*.patch)
foreach(patch ${patches})
  cmake_path(GET patch STEM bug)
  file(STRINGS ${patch} original REGEX "^--- a/")
  string(REPLACE "--- a" ${PROJECT_SOURCE_DIR} original ${original})
  kedge_replaceable(${original})
  set(apply patch --quiet --fuzz=0 --reject-file=- --input=${patch} ${original})
  add_test(NAME PlantedBug.${bug}.Applies COMMAND ${apply} --dry-run)
  add_custom_command(OUTPUT ${bug}.cc COMMAND ${apply} --output=${bug}.cc DEPENDS ${original} ${patch})
  add_executable(planted-${bug} EXCLUDE_FROM_ALL ${bug}.cc $<TARGET_OBJECTS:kedge-simulate>)
  target_link_libraries(planted-${bug} PRIVATE kedge_simulator)
  target_compile_definitions(planted-${bug} PRIVATE KEDGE_VERSION="${PROJECT_VERSION}")
  add_dependencies(planted-${bug} kedge-simulate)
endforeach()
