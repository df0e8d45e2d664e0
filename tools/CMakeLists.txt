# The clb command. It calls only the public API; MPI is its own, and optional.
option(CLB_WITH_MPI "Offer clb eval --mpi, if MPI is found" ON)

file(GLOB sources CONFIGURE_DEPENDS clb/*.c bench/*.c report/*.c)
if(NOT "${sources}" MATCHES "/clb/main\\.c")
    return()
endif()
list(FILTER sources EXCLUDE REGEX "/clb/main\\.c$")

# All but main(), so that tests and fuzzers can link the command's parts. Whoever links this also
# picks the form of the library to link.
add_library(clb_parts STATIC ${sources})
target_include_directories(clb_parts PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(clb_parts PUBLIC OpenCL::OpenCL Threads::Threads $<$<BOOL:${UNIX}>:m>)

# The library does not export these few tables and conversions, so the command compiles copies.
target_sources(clb_parts PRIVATE
    ../src/base/size.c ../src/io/formats.c ../src/ops/dtype_table.c ../src/ops/number.c)
target_include_directories(clb_parts PRIVATE ${PROJECT_SOURCE_DIR}/src)

# The benchmark's own kernels, as the bytes of an array.
file(READ bench/baseline.cl bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(CONFIGURE OUTPUT baseline.cl.inc CONTENT "${bytes}0\n")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS bench/baseline.cl)
target_include_directories(clb_parts PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

if(CLB_WITH_MPI)
    find_package(MPI COMPONENTS C)
endif()
if(CLB_WITH_MPI AND MPI_C_FOUND)
    target_link_libraries(clb_parts PUBLIC MPI::MPI_C)
    target_compile_definitions(clb_parts PUBLIC CLB_HAVE_MPI=1)
endif()

add_executable(clb clb/main.c)
target_link_libraries(clb PRIVATE clb_parts clbroadcast::files)
set_target_properties(clb PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
