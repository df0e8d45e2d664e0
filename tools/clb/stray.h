/* Naming a character that does not belong, such as the minus sign that a web page put for '-'. */
#ifndef CLB_TOOL_STRAY_H
#define CLB_TOOL_STRAY_H

typedef struct stray_name {
    char text[80];
} stray_name;

/* Such as "U+2212 (a Unicode minus: write '-')", for the UTF-8 character at `at`. */
stray_name name_stray(const char *at);

#endif
