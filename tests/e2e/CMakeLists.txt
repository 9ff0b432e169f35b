# kedge with one change to `decide`, to show that `replay --verify` notices one.
set(original ${PROJECT_SOURCE_DIR}/reconcilers/core/decide.cc)
set(planted ${CMAKE_CURRENT_BINARY_DIR}/planted_decide.cc)
add_custom_command(
  OUTPUT ${planted}
  COMMAND ${CMAKE_COMMAND} -DINPUT=${original} -DOUTPUT=${planted} -P ${CMAKE_CURRENT_SOURCE_DIR}/plant.cmake
  DEPENDS ${original} plant.cmake)

# An object comes ahead of the libraries, so the linker never takes the original from its archive.
add_executable(kedge-planted ${planted} $<TARGET_OBJECTS:kedge>)
target_link_libraries(kedge-planted PRIVATE kedge_cli)
add_dependencies(kedge-planted kedge)
