/* How the elements of a printed tensor are spelt. */
#include "io/notation.h"

#include "ops/dtype.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* A float past 1e8 is scientific, so the longest spelling is an integer's. */
typedef struct spelling {
    char text[32];
} spelling;

static clb_operand load(clb_dtype dtype, const void *elements, size_t index, int part)
{
    const char *element = (const char *)elements + index * clb_dtype_size(dtype);
    const clb_dtype real = clbi_dtype_part(dtype);
    return clbi_bits_to_number(clbi_bits_load(element + (size_t)part * clb_dtype_size(real), real),
                               real);
}

/* printf writes the locale's decimal point, which can take several bytes. */
static void restore_point(char *text)
{
    char *point = text + strspn(text, "-0123456789");
    const char *rest = point + strcspn(point, "0123456789");
    memmove(point + 1, rest, strlen(rest) + 1);
    *point = '.';
}

static spelling spell_float(double value, clbi_float_style style)
{
    if (isnan(value))
        return (spelling){"nan"};
    if (isinf(value))
        return value > 0 ? (spelling){"inf"} : (spelling){"-inf"};
    spelling spelt;
    if (style == CLBI_FLOAT_SCIENTIFIC)
        (void)snprintf(spelt.text, sizeof spelt.text, "%.4e", value);
    else
        (void)snprintf(spelt.text, sizeof spelt.text, "%#.*f", style == CLBI_FLOAT_FIXED ? 4 : 0,
                       value);
    restore_point(spelt.text);
    return spelt;
}

static spelling spell(clbi_float_style style, clb_operand number)
{
    if (number.kind == CLB_OPERAND_FLOAT)
        return spell_float(number.as.f, style);
    if (number.kind == CLB_OPERAND_BOOL)
        return number.as.b ? (spelling){"True"} : (spelling){"False"};
    spelling spelt;
    if (number.kind == CLB_OPERAND_INT)
        (void)snprintf(spelt.text, sizeof spelt.text, "%" PRId64, number.as.i);
    else
        (void)snprintf(spelt.text, sizeof spelt.text, "%" PRIu64, number.as.u);
    return spelt;
}

/* Zeros, infinities and NaN have no say in the notation or the width. */
static bool has_say(clb_operand number)
{
    return number.kind != CLB_OPERAND_FLOAT || (isfinite(number.as.f) && number.as.f != 0);
}

static clbi_float_style choose_style(clb_dtype dtype, size_t count, const void *elements, int part)
{
    double least = INFINITY;
    double greatest = 0;
    bool whole = true;
    for (size_t i = 0; i < count; i++) {
        const clb_operand number = load(dtype, elements, i, part);
        if (!has_say(number))
            continue;
        const double magnitude = fabs(number.as.f);
        least = fmin(least, magnitude);
        greatest = fmax(greatest, magnitude);
        whole &= magnitude == floor(magnitude);
    }
    if (greatest / least > 1000 || greatest > 1e8 || least < 1e-4)
        return CLBI_FLOAT_SCIENTIFIC;
    return whole ? CLBI_FLOAT_WHOLE : CLBI_FLOAT_FIXED;
}

clbi_notation clbi_notation_choose(clb_dtype dtype, size_t count, const void *elements)
{
    clbi_notation notation = {.dtype = dtype};
    for (int part = 0; part <= clbi_dtype_is_complex(dtype); part++) {
        if (clbi_dtype_kind(dtype) >= CLBI_KIND_FLOAT)
            notation.style[part] = choose_style(dtype, count, elements, part);
        int widest = 1;
        for (size_t i = 0; i < count; i++) {
            const clb_operand number = load(dtype, elements, i, part);
            const spelling spelt = spell(notation.style[part], number);
            if (has_say(number) && (int)strlen(spelt.text) > widest)
                widest = (int)strlen(spelt.text);
        }
        notation.real_width = notation.width > 0 ? notation.width : widest;
        notation.width += widest + part; /* and the j */
    }
    return notation;
}

void clbi_notation_add(clbi_text *text, const clbi_notation *notation, const void *element)
{
    const spelling real = spell(notation->style[0], load(notation->dtype, element, 0, 0));
    clbi_text_printf(text, "%*s", notation->real_width, real.text);
    if (!clbi_dtype_is_complex(notation->dtype))
        return;
    const spelling imag = spell(notation->style[1], load(notation->dtype, element, 0, 1));
    clbi_text_printf(text, "%s%sj", imag.text[0] == '-' ? "" : "+", imag.text);
}
