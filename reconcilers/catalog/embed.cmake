# Writes OUTPUT, the source behind builtin_kinds.h, from the kind files below this folder.
file(GLOB_RECURSE files ${CMAKE_CURRENT_LIST_DIR}/*.txtpb)
foreach(file ${files})
  file(READ ${file} text)
  cmake_path(GET file STEM kind)
  string(REGEX MATCH "\nplural: \"([a-z0-9]+)\"" _ "${text}")
  set(plural ${CMAKE_MATCH_1})
  string(REGEX MATCH "\nshort_names:([^]\n[]*\\[[^]]*]|[^\n]*)" short_names "${text}")
  string(APPEND rows "    {\"${kind}\", \"${plural}\", R\"(${short_names})\", {text_of_${kind}, sizeof text_of_${kind} - 1}},\n")
  string(APPEND texts "constexpr char text_of_${kind}[] = R\"kind(${text})kind\";\n")
endforeach()
string(SHA256 hash "${texts}")
string(SUBSTRING ${hash} 0 16 hash)
file(WRITE ${OUTPUT} "#include \"reconcilers/catalog/builtin_kinds.h\"
namespace kedge {
${texts}constexpr BuiltinKind kKinds[] = {
${rows}};
std::span<const BuiltinKind> builtin_kinds() { return kKinds; }
std::string_view builtin_kinds_hash() { return \"${hash}\"; }
}
")
