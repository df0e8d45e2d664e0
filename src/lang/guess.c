/* Making guesses, and calculating with them. */
#include "lang/guess.h"

#include "base/arithmetic.h"

/* Guesses */

void *clbi_guess_take(seer *s, size_t count, size_t size)
{
    void *memory = NULL;
    if (s->status == CLB_OK)
        s->status = clbi_arena_take(&memory, &s->arena, count, size);
    s->fuel = memory ? s->fuel - (int64_t)count / 4 : 0;
    return memory;
}

guess *clbi_guess_make(seer *s, guess value)
{
    guess *g = clbi_guess_take(s, 1, sizeof *g);
    if (g)
        *g = value;
    return g ? g : &s->unknown;
}

guess *clbi_guess_known(seer *s, clbi_object object)
{
    return clbi_guess_make(s, (guess){.kind = KNOWN, .object = object});
}

void clbi_guess_append(seer *s, guess *list, guess *item)
{
    guess **old = list->items;
    if (list->kind == UNKNOWN || !old)
        return;
    /* The array doubles whenever its length is a power of two. */
    if ((list->count & (list->count - 1)) == 0) {
        list->items =
            list->count < LONGEST ? clbi_guess_take(s, 2 * list->count + 1, sizeof *old) : NULL;
        for (size_t i = 0; list->items && i < list->count; i++)
            list->items[i] = old[i];
    }
    if (list->items)
        list->items[list->count++] = item;
}

guess *clbi_guess_empty(seer *s, kind which)
{
    return clbi_guess_make(s,
                           (guess){.kind = which, .items = clbi_guess_take(s, 1, sizeof(guess *))});
}

void clbi_guess_extend(seer *s, guess *list, guess *more)
{
    more = clbi_guess_force(s, more);
    if (!has_items(more))
        list->items = NULL;
    for (size_t i = 0, count = more->count; has_items(more) && i < count; i++)
        clbi_guess_append(s, list, more->items[i]);
}

guess *clbi_guess_either(seer *s, guess *a, guess *b)
{
    if (!a || a == b)
        return b;
    guess *g = clbi_guess_empty(s, EITHER);
    clbi_guess_append(s, g, a);
    clbi_guess_append(s, g, b);
    return g;
}

static guess *join(seer *s, guess *a, guess *b)
{
    if (a->kind != SEQUENCE && b->kind != SEQUENCE)
        return a->kind == b->kind && a->kind <= NUMBER ? a : &s->unknown;
    if (a->kind == UNKNOWN || b->kind == UNKNOWN)
        return a->kind == UNKNOWN ? b : a;
    if (!has_items(a) || !has_items(b) || a->count != b->count)
        return of_unknown_length(s);
    guess *both = clbi_guess_empty(s, SEQUENCE);
    for (size_t i = 0; i < a->count; i++)
        clbi_guess_append(s, both, clbi_guess_either(s, a->items[i], b->items[i]));
    return both;
}

guess *clbi_guess_force(seer *s, guess *g)
{
    if (g->kind != CALL && g->kind != EITHER)
        return g;
    if (g->outcome)
        return g->outcome;
    if (!g->items || s->fuel <= 0 || s->depth >= MAX_DEPTH)
        return &s->unknown;
    s->depth++;
    s->fuel--;
    guess *outcome = g->kind == CALL ? clbi_guess_force(s, s->make_call(s, g))
                                     : join(s, clbi_guess_force(s, g->items[0]),
                                            clbi_guess_force(s, g->items[g->count - 1]));
    s->depth--;
    g->outcome = outcome;
    return outcome;
}

static bool is_number(const guess *g)
{
    return g->kind == NUMBER || is_known(g, CLBI_NUMBER);
}

verdict clbi_guess_truth(seer *s, guess *g)
{
    g = clbi_guess_force(s, g);
    if (has_items(g))
        return g->count > 0;
    if (is_known(g, CLBI_NUMBER))
        return clbi_number_to_double(g->object.plain.number) != 0;
    return is_known(g, CLBI_NONE) ? NO : MAYBE;
}

/* Operators */

guess *clbi_guess_arithmetic(seer *s, int code, guess *a, guess *b)
{
    int64_t x;
    int64_t y;
    if (code == CLB_OP_ADD && (a->kind == SEQUENCE || b->kind == SEQUENCE)) {
        guess *both = clbi_guess_empty(s, SEQUENCE);
        clbi_guess_extend(s, both, a);
        clbi_guess_extend(s, both, b);
        return both;
    }
    if (code == CLB_OP_MUL && (a->kind == SEQUENCE || b->kind == SEQUENCE)) {
        if (!read_integer(&x, a->kind == SEQUENCE ? b : a) || x > LONGEST)
            return of_unknown_length(s);
        guess *copies = clbi_guess_empty(s, SEQUENCE);
        for (; x > 0 && copies->items; x--)
            clbi_guess_extend(s, copies, a->kind == SEQUENCE ? a : b);
        return copies;
    }
    if (read_integer(&x, a) && read_integer(&y, b) && y != INT64_MIN &&
        ((code == CLB_OP_ADD && clbi_checked_add(&x, x, y)) ||
         (code == CLB_OP_SUB && clbi_checked_add(&x, x, -y)) ||
         (code == CLB_OP_MUL && clbi_checked_mul(&x, x, y))))
        return clbi_guess_known(s, CLBI_INT(x));
    return is_number(a) && is_number(b) ? &s->number : &s->tensor;
}

guess *clbi_guess_comparison(seer *s, int code, guess *a, guess *b)
{
    int64_t x;
    int64_t y;
    const bool asks_same = code == CLBI_OPERATOR_IS || code == CLB_OP_EQ;
    const bool asks_other = code == CLBI_OPERATOR_IS_NOT || code == CLB_OP_NE;
    if ((asks_same || asks_other) && is_known(b, CLBI_NONE)) {
        a = clbi_guess_force(s, a);
        return of_verdict(s, a->kind == UNKNOWN ? MAYBE : is_known(a, CLBI_NONE) == asks_same);
    }
    if ((asks_same || asks_other) && is_known(a, CLBI_STRING) && is_known(b, CLBI_STRING))
        return of_verdict(s, clbi_words_equal(a->object.string, b->object.string) == asks_same);
    if (code < CLB_OP_EQ || !read_integer(&x, a) || !read_integer(&y, b))
        return a->kind == TENSOR || a->kind == OPERAND ? &s->tensor : &s->number;
    const bool outcomes[] = {x == y, x != y, (x < y), x <= y, (x > y), x >= y};
    return of_verdict(s, outcomes[code - CLB_OP_EQ]);
}

/* Functions in C */

static verdict is_instance(const guess *g, const guess *type)
{
    const clbi_object *t = &type->object;
    if (g->kind == UNKNOWN || type->kind != KNOWN)
        return MAYBE;
    if (t->type == CLBI_MODULE)
        return g->kind == TENSOR || g->kind == OPERAND;
    if (t->type == CLBI_FUNCTION && clbi_word_among(t->path.name, "tuple list"))
        return g->kind == SEQUENCE; /* they are nearly always asked for together */
    if (t->type == CLBI_FUNCTION)
        return clbi_word_is(t->path.name, "str") ? is_known(g, CLBI_STRING) : MAYBE;
    if (!is_known(g, CLBI_NUMBER))
        return g->kind == NUMBER &&
               t->dtype == CLB_INT64; /* a calculated number is mostly a size */
    const bool is_whole = clbi_is_integer(&g->object) || clbi_is_bool(&g->object);
    return t->dtype == CLB_BOOL ? clbi_is_bool(&g->object) : is_whole == (t->dtype == CLB_INT64);
}

static guess *call_isinstance(seer *s, guess *value, guess *types)
{
    verdict v = has_items(types) ? NO : is_instance(value, types);
    for (size_t i = 0; has_items(types) && i < types->count && v != YES; i++) {
        const verdict own = is_instance(value, types->items[i]);
        v = own == NO ? v : own;
    }
    return of_verdict(s, v);
}

static guess *call_range(seer *s, const guess *call)
{
    int64_t bounds[] = {0, 0, 1};
    for (size_t i = 0; i < call->count && i < 3; i++) {
        int64_t *bound = &bounds[call->count == 1 ? 1 : i];
        if (!read_integer(bound, clbi_guess_force(s, call->items[i])) ||
            clbi_magnitude(*bound) > INT32_MAX)
            return of_unknown_length(s);
    }
    guess *list = clbi_guess_empty(s, SEQUENCE);
    for (int64_t i = bounds[0];
         list->items && (bounds[1] - i) * clbi_max(clbi_min(bounds[2], 1), -1) > 0; i += bounds[2])
        clbi_guess_append(s, list, clbi_guess_known(s, CLBI_INT(i)));
    return list;
}

/* zip() and enumerate(), which puts a number before each row. */
static guess *call_zip(seer *s, const guess *call, bool counts)
{
    const size_t width = counts ? 1 : call->count;
    guess *rows = clbi_guess_empty(s, SEQUENCE);
    for (size_t i = 0; rows->items; i++) {
        guess *row = clbi_guess_empty(s, SEQUENCE);
        if (counts)
            clbi_guess_append(s, row,
                              call->count == 1 ? clbi_guess_known(s, CLBI_INT(i)) : &s->number);
        for (size_t k = 0; k < width; k++) {
            const guess *column = clbi_guess_force(s, call->items[k]);
            if (!has_items(column) || i == column->count)
                return has_items(column) ? rows : of_unknown_length(s);
            clbi_guess_append(s, row, column->items[i]);
        }
        clbi_guess_append(s, rows, row);
    }
    return rows;
}

guess *clbi_guess_builtin(seer *s, const clbi_function *function, const guess *call)
{
    const clbi_word name = function->name;
    if (call->count == 0)
        return clbi_word_among(name, "list tuple") ? clbi_guess_empty(s, SEQUENCE) : &s->unknown;
    if (clbi_word_is(name, "range"))
        return call_range(s, call);
    if (clbi_word_among(name, "zip enumerate"))
        return call_zip(s, call, *name.text == 'e');
    if (clbi_word_among(name, "isinstance") && call->count == 2)
        return call_isinstance(s, clbi_guess_force(s, call->items[0]),
                               clbi_guess_force(s, call->items[1]));
    if (clbi_word_among(name, "tuple list Size named reversed sorted divmod")) {
        guess *list = clbi_guess_empty(s, SEQUENCE);
        if (*name.text == 'd')
            clbi_guess_append(s, list, &s->number), clbi_guess_append(s, list, &s->number);
        else
            clbi_guess_extend(s, list, call->items[*name.text == 'n' ? call->count - 1 : 0]);
        for (size_t i = 0;
             list->items && clbi_word_among(name, "reversed sorted") && i < list->count; i++)
            list->items[i] = &s->unknown;
        return list;
    }
    if (clbi_word_is(name, "broadcast_shapes") || (clbi_word_is(name, "size") && call->count == 1))
        return of_unknown_length(s);
    if (clbi_word_is(name, "len") && has_items(clbi_guess_force(s, call->items[0])))
        return clbi_guess_known(s, CLBI_INT(clbi_guess_force(s, call->items[0])->count));
    bool all_numbers = true;
    for (size_t i = 0; i < call->count; i++)
        all_numbers &= is_number(call->items[i]);
    return all_numbers || clbi_word_among(name, "len size dim numel") ? &s->number : &s->tensor;
}
