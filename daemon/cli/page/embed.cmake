# Writes OUTPUT, the source behind files.h.
foreach(type html css js)
  file(READ ${CMAKE_CURRENT_LIST_DIR}/history.${type} text)
  string(APPEND functions "std::string_view ${type}() { return R\"page(${text})page\"; }\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"daemon/cli/page/files.h\"\nnamespace kedge::page {\n${functions}}\n")
