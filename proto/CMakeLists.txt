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
set_target_properties(kedge_proto PROPERTIES UNITY_BUILD OFF)
target_link_libraries(kedge_proto PUBLIC protobuf::libprotobuf)

# The typed definitions of CRDs give no classes. The program holds them as a descriptor set, comments included.
file(GLOB typed_definitions CONFIGURE_DEPENDS crd/*.proto)
add_custom_command(
  OUTPUT ${generated}/typed.binpb ${generated}/typed_descriptors.cc
  COMMAND protobuf::protoc -I ${PROJECT_SOURCE_DIR} -I ${Protobuf_INCLUDE_DIR} --include_imports --include_source_info
    -o ${generated}/typed.binpb ${typed_definitions}
  COMMAND ${CMAKE_COMMAND} -DINPUT=${generated}/typed.binpb -DOUTPUT=${generated}/typed_descriptors.cc
    -P ${CMAKE_CURRENT_SOURCE_DIR}/crd/embed.cmake
  DEPENDS ${typed_definitions} crd/embed.cmake)
add_library(kedge_typed STATIC ${generated}/typed_descriptors.cc)

add_custom_command(
  OUTPUT ${PROJECT_BINARY_DIR}/postgresteam.crd.yaml
  COMMAND kedge schema from-proto --descriptors ${generated}/typed.binpb --message kedge.crd.PostgresTeam
    > ${PROJECT_BINARY_DIR}/postgresteam.crd.yaml
  DEPENDS kedge)
add_custom_target(typed_crds ALL DEPENDS ${PROJECT_BINARY_DIR}/postgresteam.crd.yaml)
