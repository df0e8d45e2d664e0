# The Python package's extension, which holds the whole library. `pip install .` builds it.
enable_language(CXX)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED)

# nanobind's own sources do not keep to this project's warnings.
set_directory_properties(PROPERTIES COMPILE_OPTIONS "")
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS
    native/exchange.cpp native/expression.cpp native/form.cpp native/model.cpp native/module.cpp
    native/tensor.cpp native/torch_device.cpp native/torch_kernel.cpp native/torch_memory.cpp)
target_compile_options(_core PRIVATE $<$<BOOL:${CLB_WERROR}>:-Wall -Wextra -Werror>)
# For clang-tidy, which must be told the standard.
set_target_properties(_core PROPERTIES EXPORT_COMPILE_COMMANDS ON CXX_STANDARD 17 CXX_EXTENSIONS OFF)
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src) # for DLPack's structs alone
target_link_libraries(_core PRIVATE clbroadcast::files OpenCL::OpenCL)

install(TARGETS _core DESTINATION clbroadcast)
install(TARGETS clb DESTINATION ${SKBUILD_SCRIPTS_DIR})
