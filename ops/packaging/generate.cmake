# Runs with `cmake --install`, so the pages and completions come from the program that is installed, and the unit has
# the prefix that was given then.
cmake_policy(VERSION 3.25)
# Two installs from one build may run at once.
string(RANDOM suffix)
string(APPEND scratch -${suffix})
cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX NORMALIZE OUTPUT_VARIABLE prefix)

execute_process(COMMAND ${program} manual --out ${scratch}/man1 COMMAND_ERROR_IS_FATAL ANY)
file(INSTALL ${scratch}/man1 DESTINATION ${prefix}/share/man NO_SOURCE_PERMISSIONS)

function(install_completion shell name folder)
  execute_process(COMMAND ${program} completion ${shell} OUTPUT_FILE ${scratch}/${name} COMMAND_ERROR_IS_FATAL ANY)
  file(INSTALL ${scratch}/${name} DESTINATION ${prefix}/share/${folder} NO_SOURCE_PERMISSIONS)
  return(PROPAGATE CMAKE_INSTALL_MANIFEST_FILES)
endfunction()
install_completion(bash kedge bash-completion/completions)
install_completion(fish kedge.fish fish/vendor_completions.d)
# Debian's zsh looks in the first below /usr, and in the second below /usr/local.
if(prefix STREQUAL "/usr")
  install_completion(zsh _kedge zsh/vendor-completions)
else()
  install_completion(zsh _kedge zsh/site-functions)
endif()

file(READ ${unit} text)
string(REGEX REPLACE "^(.* .*)$" "\"\\1\"" command "${prefix}/bin/kedge") # in quotes, if it holds a space
string(REPLACE "/usr/local/bin/kedge" "${command}" text "${text}")
file(WRITE ${scratch}/kedge.service "${text}")
file(INSTALL ${scratch}/kedge.service DESTINATION ${prefix}/lib/systemd/system NO_SOURCE_PERMISSIONS)

# It may be root's, in a build folder that is not.
file(REMOVE_RECURSE ${scratch})
