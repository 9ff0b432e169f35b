# Writes OUTPUT, a source that holds the bytes of the descriptor set INPUT.
file(READ ${INPUT} hex HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" bytes ${hex})
file(WRITE ${OUTPUT} "#include <string_view>
namespace kedge {
constexpr char kBytes[] = \"${bytes}\";
std::string_view typed_descriptors() { return {kBytes, sizeof kBytes - 1}; }
}
")
