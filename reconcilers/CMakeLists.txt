file(GLOB_RECURSE kind_files CONFIGURE_DEPENDS catalog/*.txtpb)
set(embedded ${PROJECT_BINARY_DIR}/generated/builtin_kinds.cc)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${embedded} -P ${CMAKE_CURRENT_SOURCE_DIR}/catalog/embed.cmake
  DEPENDS ${kind_files} catalog/embed.cmake)
add_library(kedge_catalog STATIC ${embedded})

kedge_library(kedge_schema schema kedge_proto kedge_catalog Boost::json Boost::url fmt::fmt PkgConfig::re2
  PkgConfig::sodium PkgConfig::yaml)
kedge_library(kedge_core core kedge_schema)

# The generic reconciler and the code of the kinds call each other, so they are one library.
file(GLOB family_sources CONFIGURE_DEPENDS bigtable/*.cc compute/*.cc container/*.cc data/*.cc iam/*.cc instance/*.cc
  networking/*.cc postgres/*.cc resources/*.cc sql/*.cc storage/*.cc reverse/*.cc)
target_sources(kedge_core PRIVATE ${family_sources})

# The schema model, and all that `kedge schema` makes of it or into it.
file(GLOB generator_sources CONFIGURE_DEPENDS schema/*/*.cc)
add_library(kedge_generators STATIC ${generator_sources})
target_link_libraries(kedge_generators PUBLIC kedge_schema kedge_typed)
