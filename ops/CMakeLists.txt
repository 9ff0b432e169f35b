add_subdirectory(packaging)
add_subdirectory(sandbox)
