install(TARGETS kedge)
install(FILES config.yaml DESTINATION share/kedge)
install(CODE "
  set(program [[$<TARGET_FILE:kedge>]])
  set(unit [[${PROJECT_SOURCE_DIR}/ops/systemd/kedge.service]])
  set(scratch [[${CMAKE_CURRENT_BINARY_DIR}/generated]])")
install(SCRIPT generate.cmake)
