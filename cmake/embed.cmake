# Writes the .cl files below DIRECTORY into OUTPUT, a C file that defines src/codegen/embedded.h.
# Bytes, not string literals, which ISO C and MSVC limit in length.
file(GLOB_RECURSE paths RELATIVE "${DIRECTORY}" "${DIRECTORY}/*.cl")
list(SORT paths)
set(arrays "")
set(rows "")
foreach(path IN LISTS paths)
    string(MAKE_C_IDENTIFIER "${path}" name)
    file(READ "${DIRECTORY}/${path}" bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    string(REPLACE "0x0a," "0x0a,\n" bytes "${bytes}")
    string(APPEND arrays "static const unsigned char ${name}[] = {\n${bytes}0};\n")
    string(APPEND rows "    {\"${path}\", (const char *)${name}},\n")
endforeach()
list(LENGTH paths count)
file(WRITE "${OUTPUT}" "#include \"codegen/embedded.h\"\n${arrays}"
    "const clbi_embedded_file clbi_embedded_files[] = {\n${rows}};\n"
    "const size_t clbi_embedded_count = ${count};\n")
