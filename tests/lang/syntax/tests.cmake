# Few machines have a locale with a decimal comma, so the parser's test gets one of its own. Where
# localedef cannot build it, that case is skipped.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/locales)
execute_process(OUTPUT_QUIET ERROR_QUIET COMMAND
    localedef -c -i ${CMAKE_CURRENT_LIST_DIR}/comma.locale ${CMAKE_CURRENT_BINARY_DIR}/locales/comma)
set_property(TEST syntax_parser APPEND PROPERTY ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR}/locales)
