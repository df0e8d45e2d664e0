# Compiler settings for every target of this project. They never reach a project that uses it.
option(CLB_WERROR "Treat compiler warnings as errors" OFF)
option(CLB_COVERAGE "Instrument for gcov" OFF)
set(CLB_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
add_compile_definitions(CL_TARGET_OPENCL_VERSION=120 _DEFAULT_SOURCE _FILE_OFFSET_BITS=64)

if(CMAKE_C_COMPILER_ID MATCHES "GNU|Clang")
    add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wvla -Wundef
        "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
        $<$<BOOL:${CLB_WERROR}>:-Werror>)
    # The reference must round after every operation, as PyTorch does.
    add_compile_options(-ffp-contract=off)
endif()

if(CLB_SANITIZE)
    add_compile_options(-fsanitize=${CLB_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${CLB_SANITIZE})
endif()
if(CLB_COVERAGE)
    add_compile_options(--coverage)
    add_link_options(--coverage)
endif()
