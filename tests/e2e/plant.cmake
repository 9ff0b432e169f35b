# Copies INPUT to OUTPUT, with the causes of a create swapped.
set(right "vanished ? pb::DRIFT : pb::APPLY")
set(wrong "vanished ? pb::APPLY : pb::DRIFT")

file(READ "${INPUT}" source)
string(REPLACE "${right}" "${wrong}" altered "${source}")
if(altered STREQUAL source)
  message(FATAL_ERROR "${INPUT} no longer holds `${right}`; choose another change in ${CMAKE_CURRENT_LIST_FILE}")
endif()
file(WRITE "${OUTPUT}" "${altered}")
