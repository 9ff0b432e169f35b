file(GLOB definitions CONFIGURE_DEPENDS *.proto)
set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
foreach(definition ${definitions})
  cmake_path(GET definition STEM stem)
  add_custom_command(
    OUTPUT ${generated}/proto/${stem}.pb.cc ${generated}/proto/${stem}.pb.h
    COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} --cpp_out ${generated} ${definition}
    DEPENDS ${definitions})
  list(APPEND sources ${generated}/proto/${stem}.pb.cc)
endforeach()
add_library(kedge_proto STATIC ${sources})
target_compile_options(kedge_proto PRIVATE -w)
target_link_libraries(kedge_proto PUBLIC protobuf::libprotobuf)
