# Copies INPUT to OUTPUT, with one change that depends on which file it is.
cmake_path(GET INPUT STEM name)
if(name STREQUAL "convergence")
  # The causes of a create are swapped.
  set(right "vanished ? pb::DRIFT : pb::APPLY")
  set(wrong "vanished ? pb::APPLY : pb::DRIFT")
elseif(name STREQUAL "resolve")
  # Each resource gets a label.
  set(right "json::object labels;")
  set(wrong [[json::object labels = {{"kept-by", "next"}};]])
elseif(name STREQUAL "wishes")
  # Each grant brings another.
  set(right "return granting;")
  set(wrong [[add_grant(granting.grants, "roles/viewer", "user:next@example.com", nullptr); return granting;]])
endif()

file(READ "${INPUT}" source)
string(REPLACE "${right}" "${wrong}" altered "${source}")
if(altered STREQUAL source)
  message(FATAL_ERROR "${INPUT} no longer holds `${right}`; choose another change in ${CMAKE_CURRENT_LIST_FILE}")
endif()
file(WRITE "${OUTPUT}" "${altered}")
