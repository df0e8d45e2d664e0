# The companion library for safetensors and .npz. It calls only the core's public API, and compiles
# its own copies of two tables. Without a format's library it still builds, and says what is missing
# when it meets that format.
option(CLB_WITH_JANSSON "Read and write safetensors files, if Jansson is found" ON)
option(CLB_WITH_LIBZIP "Read .npz files, if libzip is found" ON)

add_library(clbroadcast_files_objects OBJECT
    files/archive.c files/failure.c files/manifest.c files/model.c files/safetensors.c
    files/safetensors_save.c src/io/formats.c src/ops/dtype_table.c)
set_target_properties(clbroadcast_files_objects PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    C_VISIBILITY_PRESET hidden)
target_include_directories(clbroadcast_files_objects PRIVATE include src)
if(BUILD_SHARED_LIBS)
    target_compile_definitions(clbroadcast_files_objects PRIVATE CLB_BUILDING_FILES_SHARED)
endif()

# Adds the sources that follow if the pkg-config `module` is wanted and found. Its target is PkgConfig::CLB_NAME.
macro(clb_add_format name module)
    if(CLB_WITH_${name} AND PkgConfig_FOUND)
        pkg_check_modules(CLB_${name} IMPORTED_TARGET GLOBAL ${module})
    endif()
    if(TARGET PkgConfig::CLB_${name})
        target_sources(clbroadcast_files_objects PRIVATE ${ARGN})
        target_compile_definitions(clbroadcast_files_objects PRIVATE CLB_HAVE_${name}=1)
        list(APPEND files_dependencies PkgConfig::CLB_${name})
        list(APPEND files_modules ${module})
        string(APPEND files_find_modules
            "    pkg_check_modules(CLB_${name} QUIET IMPORTED_TARGET ${module})\n")
    endif()
endmacro()

find_package(PkgConfig QUIET)
set(files_dependencies "")
set(files_modules "")
set(files_find_modules "")
clb_add_format(JANSSON jansson files/index.c files/safetensors_load.c)
clb_add_format(LIBZIP libzip files/npz.c)
target_link_libraries(clbroadcast_files_objects PRIVATE ${files_dependencies})

add_library(clbroadcast_files $<TARGET_OBJECTS:clbroadcast_files_objects>)
add_library(clbroadcast::files ALIAS clbroadcast_files)
set_target_properties(clbroadcast_files PROPERTIES
    OUTPUT_NAME clbroadcast-files
    EXPORT_NAME files
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_libraries(clbroadcast_files PUBLIC clbroadcast PRIVATE ${files_dependencies})

# The same objects over the core's internal form, for tests and fuzzers.
add_library(clbroadcast_files_internal STATIC EXCLUDE_FROM_ALL
    $<TARGET_OBJECTS:clbroadcast_files_objects>)
target_link_libraries(clbroadcast_files_internal PUBLIC clbroadcast_internal ${files_dependencies})
