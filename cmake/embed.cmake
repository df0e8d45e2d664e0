# Writes the files below DIRECTORY that end in EXTENSION into OUTPUT, a C file that defines what
# HEADER declares: NAME_files, an array of NAME_file, and NAME_count.
# Bytes, not string literals, which ISO C and MSVC limit in length.
file(GLOB_RECURSE paths RELATIVE "${DIRECTORY}" "${DIRECTORY}/*.${EXTENSION}")
list(SORT paths)
set(arrays "")
set(rows "")
foreach(path IN LISTS paths)
    string(MAKE_C_IDENTIFIER "${path}" array)
    file(READ "${DIRECTORY}/${path}" bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    string(REPLACE "0x0a," "0x0a,\n" bytes "${bytes}")
    string(APPEND arrays "static const unsigned char ${array}[] = {\n${bytes}0};\n")
    string(APPEND rows "    {\"${path}\", (const char *)${array}},\n")
endforeach()
list(LENGTH paths count)
file(WRITE "${OUTPUT}" "#include \"${HEADER}\"\n${arrays}"
    "const ${NAME}_file ${NAME}_files[] = {\n${rows}};\n"
    "const size_t ${NAME}_count = ${count};\n")
