/* The table of matrix units. */
#include "tune/matrix_unit.h"

#include "base/memory.h"

#include <string.h>

static const struct {
    const char *name;
    int lanes, lines, columns;
} units[] = {
    [CLBI_UNIT_NONE] = {"none", 0, 0, 0},          [CLBI_UNIT_NVIDIA] = {"nvidia", 32, 16, 16},
    [CLBI_UNIT_RDNA3] = {"amd-rdna3", 32, 16, 16}, [CLBI_UNIT_RDNA4] = {"amd-rdna4", 32, 16, 16},
    [CLBI_UNIT_CDNA] = {"amd-cdna", 64, 32, 16},   [CLBI_UNIT_ARC] = {"intel-arc", 8, 8, 8},
    [CLBI_UNIT_XE2] = {"intel-xe2", 16, 8, 16},
};

clbi_matrix_unit clbi_matrix_unit_of_kind(clbi_unit_kind kind)
{
    return (clbi_matrix_unit){.kind = kind,
                              .name = units[kind].name,
                              .lanes = units[kind].lanes,
                              .lines = units[kind].lines,
                              .columns = units[kind].columns,
                              .takes_float16 = kind != CLBI_UNIT_NONE,
                              .takes_bfloat16 = kind != CLBI_UNIT_NONE};
}

bool clbi_matrix_unit_parse(clbi_matrix_unit *unit, const char *text)
{
    const size_t length = strcspn(text, ":");
    if (text[length] && strcmp(text + length, ":twin") != 0)
        return false;
    for (size_t i = 0; i < CLBI_COUNT(units); i++) {
        if (strlen(units[i].name) != length || strncmp(text, units[i].name, length) != 0)
            continue;
        *unit = clbi_matrix_unit_of_kind((clbi_unit_kind)i);
        unit->is_twin = text[length] != '\0';
        return true;
    }
    return false;
}

void clbi_matrix_unit_constants(clbi_constant constants[CLBI_UNIT_CONSTANTS],
                                const clbi_matrix_unit *unit, clb_dtype dtype)
{
    const clbi_constant all[CLBI_UNIT_CONSTANTS] = {
        {"MATRIX_UNIT", unit->kind}, {"MATRIX_TWIN", unit->is_twin},
        {"UNIT_LANES", unit->lanes}, {"MATRIX_BFLOAT16", dtype == CLB_BFLOAT16},
        {"UNIT_LINES", unit->lines}, {"UNIT_COLUMNS", unit->columns}};
    memcpy(constants, all, sizeof all);
}
