/* str(), repr() and format(). See Note [Messages]. */
#include "lang/interpreter/spelling.h"

#include "lang/interpreter/handle.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct speller {
    clbi_run *run;
    clbi_text text;
    bool may_differ; /* from what Python would give */
} speller;

/* Hands over the text as an object, unless `status` is a failure. */
static clb_status finish(clbi_object *out, speller *s, clb_status status)
{
    char *bytes;
    if (status == CLB_OK && s->text.failed)
        status = CLBI_FAIL(CLB_ERROR_NO_MEMORY, "out of host memory for a string");
    if (status == CLB_OK)
        status = clbi_string_make(out, &bytes, s->run, s->text.length);
    if (status == CLB_OK && s->text.length > 0)
        memcpy(bytes, s->text.data, s->text.length);
    if (status == CLB_OK && s->may_differ)
        out->type = CLBI_MESSAGE;
    clbi_text_discard(&s->text);
    return status;
}

/* Numbers */

/* `style` is e, f or g, as for printf. */
static void spell_float(clbi_text *text, double value, char style, int precision)
{
    const size_t start = text->length;
    clbi_text_printf(text,
                     style == 'e'   ? "%.*e"
                     : style == 'f' ? "%.*f"
                                    : "%.*g",
                     precision, isnan(value) ? fabs(value) : value);
    char *comma = text->failed ? NULL : strchr(text->data + start, ','); /* of some locales */
    if (comma)
        *comma = '.';
}

/* The fewest digits that read back as the same float. */
static void spell_shortest(speller *s, double value)
{
    char digits[32] = "e0";
    int precision = 0;
    for (; isfinite(value); precision++) {
        (void)snprintf(digits, sizeof digits, "%.*e", precision, value);
        if (precision == 16 || strtod(digits, NULL) == value)
            break;
    }
    /* At a power of two Python may find 16 digits that are not the nearest ones. */
    s->may_differ |= precision == 16 && fabs(frexp(value, &(int){0})) == 0.5;
    const int exponent = (int)strtol(strchr(digits, 'e') + 1, NULL, 10);
    if (exponent < -4 || exponent >= 16)
        spell_float(&s->text, value, 'e', precision);
    else
        spell_float(&s->text, value, 'f', precision > exponent ? precision - exponent : 1);
}

static void spell_number(speller *s, clb_operand number)
{
    if (number.kind == CLB_OPERAND_BOOL)
        clbi_text_add(&s->text, number.as.b ? "True" : "False");
    else if (number.kind == CLB_OPERAND_INT)
        clbi_text_printf(&s->text, "%" PRId64, number.as.i);
    else if (number.kind == CLB_OPERAND_UINT)
        clbi_text_printf(&s->text, "%" PRIu64, number.as.u);
    else
        spell_shortest(s, number.as.f);
}

/* Any value */

static clb_status spell(speller *s, const clbi_object *object, bool quotes);

static clb_status spell_items(speller *s, const clbi_object *object)
{
    const clbi_sequence *sequence = object->sequence;
    const bool is_list = object->type == CLBI_LIST;
    s->may_differ |= sequence->subtype != CLBI_PLAIN_SEQUENCE || sequence->fields;
    CLB_TRY(clbi_enter(s->run));
    clbi_text_add(&s->text, is_list ? "[" : object->type == CLBI_SLICE ? "slice(" : "(");
    for (size_t i = 0; i < sequence->count; i++) {
        clbi_text_add(&s->text, i ? ", " : "");
        CLB_TRY(spell(s, &sequence->items[i], true));
    }
    clbi_text_add(&s->text, is_list ? "]" : sequence->count == 1 ? ",)" : ")");
    s->run->depth--;
    return CLB_OK;
}

static void spell_string(speller *s, clbi_word string, bool quotes)
{
    clbi_text_printf(&s->text, quotes ? "'%.*s'" : "%.*s", string.length, string.text);
    for (const char *c = string.text; quotes && c < string.text + string.length; c++)
        s->may_differ |= *c < ' ' || *c > '~' || *c == '\\' || *c == '\''; /* Python escapes it */
}

static clb_status spell(speller *s, const clbi_object *object, bool quotes)
{
    /* The caller refuses a string that has grown too long. */
    if (s->text.length > CLBI_MAX_ITEMS)
        return CLB_OK;
    if (clbi_is_sequence(object) || object->type == CLBI_SLICE)
        return spell_items(s, object);
    bool is_exact = object->type == CLBI_NONE || object->type == CLBI_STRING;
    if (object->type == CLBI_NUMBER) {
        spell_number(s, clbi_pin(s->run, object));
        is_exact = !object->plain.wide;
    } else if (object->type == CLBI_TENSOR) {
        clbi_shape shape;
        clb_dtype dtype;
        CLB_TRY(clbi_read_shape(&shape, &dtype, s->run, object));
        clbi_text_printf(&s->text, "a %s tensor of shape %s", clb_dtype_name(dtype),
                         clbi_shape_spell(&shape).text);
    } else if (object->type == CLBI_DTYPE) {
        clbi_text_printf(&s->text, "torch.%s", clb_dtype_name(object->dtype));
        is_exact = !object->is_python_type;
    } else if (clbi_is_text(object)) {
        spell_string(s, object->string, quotes);
    } else {
        clbi_text_add(&s->text, clbi_describe(object));
    }
    s->may_differ |= !is_exact;
    return clbi_spend(s->run, 10);
}

clb_status clbi_spell(clbi_object *out, clbi_run *run, size_t count, const clbi_object *objects,
                      clbi_word separator)
{
    speller s = {.run = run};
    clb_status status = CLB_OK;
    for (size_t i = 0; i < count && status == CLB_OK && s.text.length <= CLBI_MAX_ITEMS; i++) {
        clbi_text_append(&s.text, separator.text, i ? (size_t)separator.length : 0);
        status = spell(&s, &objects[i], false);
    }
    return finish(out, &s, status);
}

clb_status clbi_repr(clbi_object *out, clbi_run *run, const clbi_object *value)
{
    speller s = {.run = run};
    return finish(out, &s, spell(&s, value, true));
}

/* Formats */

/* [[fill]align][sign][0][width][.precision][type]; what is left out is 0, and a precision -1. */
typedef struct format {
    char fill, align, sign, type;
    int width, precision;
} format;

/* Moves past the first character if it is one of `choices`, and returns it. */
static char take(clbi_word *rest, const char *choices)
{
    if (rest->length == 0 || !strchr(choices, *rest->text))
        return 0;
    rest->length--;
    return *rest->text++;
}

static int take_count(clbi_word *rest)
{
    int count = 0;
    for (char digit; count < 1000 && (digit = take(rest, "0123456789"));)
        count = 10 * count + digit - '0';
    return count;
}

/* False for a format that is not known here. */
static bool read_format(format *f, clbi_word spec, bool is_number)
{
    *f = (format){0};
    if (spec.length > 1 && strchr("<>=^", spec.text[1])) {
        f->fill = *spec.text++;
        spec.length--;
    }
    f->align = take(&spec, "<>=^");
    f->sign = take(&spec, "+- ");
    const bool pads_zeros = !f->fill && take(&spec, "0");
    if (!f->fill)
        f->fill = pads_zeros ? '0' : ' ';
    if (!f->align)
        f->align = (char)(!is_number ? '<' : pads_zeros ? '=' : '>');
    f->width = take_count(&spec);
    f->precision = take(&spec, ".") ? take_count(&spec) : -1;
    f->type = take(&spec, is_number ? "defg%" : "s");
    return spec.length == 0 && (f->type || f->precision < 0 || !is_number);
}

static void format_number(speller *s, const format *f, const clbi_object *value)
{
    const clb_operand number = clbi_pin(s->run, value);
    const double real = clbi_number_to_double(number);
    const int precision = f->precision < 0 ? 6 : f->precision;
    if (f->sign && f->sign != '-' && (isnan(real) || !signbit(real)))
        clbi_text_append(&s->text, &f->sign, 1);
    if (!f->type || f->type == 'd')
        spell_number(s, clbi_is_bool(value) ? clb_operand_int(number.as.b) : number);
    else if (f->type == '%')
        spell_float(&s->text, 100 * real, 'f', precision);
    else
        spell_float(&s->text, real, f->type, precision);
    clbi_text_add(&s->text, f->type == '%' ? "%" : "");
}

static void pad(clbi_text *text, const format *f)
{
    const size_t length = text->length;
    if (length >= (size_t)f->width)
        return;
    const size_t room = (size_t)f->width - length;
    for (size_t i = 0; i < room; i++)
        clbi_text_append(text, &f->fill, 1);
    if (text->failed)
        return;
    const size_t sign = f->align == '=' && length > 0 && strchr("+- ", text->data[0]);
    const size_t before = f->align == '<' ? 0 : f->align == '^' ? room / 2 : room;
    memmove(text->data + sign + before, text->data + sign, length - sign);
    memset(text->data + sign, f->fill, before);
}

clb_status clbi_format(clbi_object *out, clbi_run *run, const clbi_object *value,
                       const clbi_object *spec)
{
    speller s = {.run = run, .may_differ = spec->type != CLBI_STRING};
    const bool is_number = value->type == CLBI_NUMBER && !value->plain.wide;
    format f;
    if (spec->string.length == 0 || !(is_number || value->type == CLBI_STRING) ||
        !read_format(&f, spec->string, is_number)) {
        s.may_differ |= spec->string.length > 0;
        return finish(out, &s, spell(&s, value, false));
    }
    if (is_number)
        format_number(&s, &f, value);
    else
        clbi_text_append(&s.text, value->string.text,
                         (size_t)(f.precision >= 0 && f.precision < value->string.length
                                      ? f.precision
                                      : value->string.length));
    pad(&s.text, &f);
    return finish(out, &s, clbi_spend(run, 10 + s.text.length / 16));
}
