# The library. Its sources are compiled once, into objects that the tests link too.
find_package(OpenCL REQUIRED)
find_package(Threads REQUIRED)
set(dependencies OpenCL::OpenCL Threads::Threads)
if(UNIX)
    list(APPEND dependencies m)
endif()

# Embeds the files of a folder as NAME_files, which HEADER declares.
function(embed output folder extension header name)
    file(GLOB_RECURSE files CONFIGURE_DEPENDS ${folder}/*.${extension})
    # The list is a dependency too, so that deleting a file embeds the rest again.
    file(CONFIGURE OUTPUT ${output}.list CONTENT "${files}")
    add_custom_command(OUTPUT ${output}
        COMMAND ${CMAKE_COMMAND} -DDIRECTORY=${PROJECT_SOURCE_DIR}/${folder} -DEXTENSION=${extension}
                -DHEADER=${header} -DNAME=${name} -DOUTPUT=${output}
                -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
        DEPENDS ${files} ${PROJECT_BINARY_DIR}/${output}.list cmake/embed.cmake
        COMMENT "Embedding ${folder}"
        VERBATIM)
endfunction()
embed(embedded.c kernels cl codegen/embedded.h clbi_embedded)
embed(library_files.c src/lang/library clb lang/library/files.h clbi_library)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.c)
add_library(clbroadcast_objects OBJECT ${sources} ${PROJECT_BINARY_DIR}/embedded.c
    ${PROJECT_BINARY_DIR}/library_files.c)
set_target_properties(clbroadcast_objects PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    C_VISIBILITY_PRESET hidden)
target_include_directories(clbroadcast_objects PRIVATE include src)
target_link_libraries(clbroadcast_objects PRIVATE ${dependencies})
if(BUILD_SHARED_LIBS)
    target_compile_definitions(clbroadcast_objects PRIVATE CLB_BUILDING_SHARED)
endif()

add_library(clbroadcast $<TARGET_OBJECTS:clbroadcast_objects>)
add_library(clbroadcast::clbroadcast ALIAS clbroadcast)
set_target_properties(clbroadcast PROPERTIES
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR})
target_compile_features(clbroadcast PUBLIC c_std_11)
target_include_directories(clbroadcast PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(clbroadcast PRIVATE ${dependencies})

# The same objects with the private headers and symbols in reach, for tests and fuzzers.
add_library(clbroadcast_internal STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:clbroadcast_objects>)
target_include_directories(clbroadcast_internal PUBLIC include src)
target_link_libraries(clbroadcast_internal PUBLIC ${dependencies})
