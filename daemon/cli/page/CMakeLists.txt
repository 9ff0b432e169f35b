set(embedded ${PROJECT_BINARY_DIR}/generated/page_files.cc)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -DOUTPUT=${embedded} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS history.html history.css history.js embed.cmake)
add_library(kedge_page STATIC ${embedded})
target_link_libraries(kedge_cli PUBLIC kedge_page)
