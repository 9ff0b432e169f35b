# kedge with the changes that plant.cmake makes in the given sources.
function(planted_kedge name)
  # An object comes ahead of the libraries, so the linker never takes the original from its archive.
  add_executable(${name} $<TARGET_OBJECTS:kedge>)
  target_link_libraries(${name} PRIVATE kedge_cli)
  add_dependencies(${name} kedge)
  set_target_properties(${name} PROPERTIES UNITY_BUILD OFF)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source FILENAME file)
    set(original ${PROJECT_SOURCE_DIR}/${source})
    kedge_replaceable(${original})
    set(planted ${CMAKE_CURRENT_BINARY_DIR}/planted_${file})
    add_custom_command(
      OUTPUT ${planted}
      COMMAND ${CMAKE_COMMAND} -DINPUT=${original} -DOUTPUT=${planted} -P ${CMAKE_CURRENT_SOURCE_DIR}/plant.cmake
      DEPENDS ${original} plant.cmake)
    target_sources(${name} PRIVATE ${planted})
  endforeach()
endfunction()

# To show that `replay --verify` notices a change to `decide`.
planted_kedge(kedge-planted reconcilers/core/convergence.cc)

# An upgrade: another version, which would write to settled resources and policies.
planted_kedge(kedge-next reconcilers/core/resolve.cc reconcilers/iam/wishes.cc)
kedge_replaceable(${PROJECT_SOURCE_DIR}/daemon/engine/version.cc)
target_sources(kedge-next PRIVATE ${PROJECT_SOURCE_DIR}/daemon/engine/version.cc)
target_compile_definitions(kedge-next PRIVATE KEDGE_VERSION="${PROJECT_VERSION}-next")

planted_kedge(kedge-unsynced)
target_sources(kedge-unsynced PRIVATE failing_sync.cc)
