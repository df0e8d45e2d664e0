/* A dict is a sequence of keys and values, with a hash table of the places of its keys. */
#include "lang/interpreter/dict.h"

#include "base/hash.h"
#include "lang/interpreter/spelling.h"

#include <math.h>

/* Python takes 1, 1.0 and True for one key, so a whole number becomes an integer here. */
static clb_operand key_number(const clbi_run *run, const clbi_object *key)
{
    const clb_operand number = clbi_pin(run, key);
    const double value = clbi_number_to_double(number);
    if (number.kind == CLB_OPERAND_BOOL ||
        (number.kind == CLB_OPERAND_FLOAT && value == trunc(value) && value >= -0x1p63 &&
         value < 0x1p63))
        return clb_operand_int((int64_t)value);
    if (number.kind == CLB_OPERAND_FLOAT && value >= 0x1p63 && value < 0x1p64)
        return clb_operand_uint((uint64_t)value);
    return number.kind == CLB_OPERAND_UINT && number.as.u <= INT64_MAX
               ? clb_operand_int((int64_t)number.as.u)
               : number;
}

/* Adds a key to *hash, or refuses it. */
static clb_status hash_key(uint64_t *hash, clbi_run *run, const clbi_object *key)
{
    CLB_TRY(clbi_enter(run));
    if (key->type == CLBI_TUPLE) {
        for (size_t i = 0; i < key->sequence->count; i++)
            CLB_TRY(hash_key(hash, run, &key->sequence->items[i]));
    } else if (key->type == CLBI_NUMBER && !key->plain.wide && !clbi_is_nan(key)) {
        const uint64_t bits = key_number(run, key).as.u;
        *hash = clbi_hash(*hash, &bits, sizeof bits);
    } else if (key->type == CLBI_STRING) {
        *hash = clbi_hash(*hash, key->string.text, (size_t)key->string.length);
        CLB_TRY(clbi_spend(run, (size_t)key->string.length / 16));
    } else if (key->type != CLBI_NONE && key->type != CLBI_DTYPE && key->type != CLBI_DOTS &&
               key->type != CLBI_FUNCTION && key->type != CLBI_CLOSURE) {
        return CLBI_ILL_FORMED("%s cannot be the key of a dict",
                               key->type == CLBI_NUMBER ? "NaN, or an integer beyond 64 bits,"
                                                        : clbi_describe(key));
    }
    run->depth--;
    return CLB_OK;
}

/* Both keys have been hashed, which bounds their depth. */
static bool keys_equal(clbi_run *run, const clbi_object *a, const clbi_object *b)
{
    run->steps++;
    if (a->type == CLBI_NUMBER && b->type == CLBI_NUMBER) {
        const clb_operand x = key_number(run, a);
        const clb_operand y = key_number(run, b);
        return x.kind == y.kind && x.as.u == y.as.u;
    }
    if (a->type != CLBI_TUPLE || b->type != CLBI_TUPLE)
        return clbi_are_one_object(run, a, b);
    bool equal = a->sequence->count == b->sequence->count;
    for (size_t i = 0; equal && i < a->sequence->count; i++)
        equal = keys_equal(run, &a->sequence->items[i], &b->sequence->items[i]);
    return equal;
}

/* Finds the key's bucket, or the empty one where it belongs. A bucket has the place of the value,
 * which is never 0. The table is at most half full. */
static clb_status find_bucket(uint32_t **bucket, clbi_run *run, const clbi_sequence *dict,
                              const clbi_object *key)
{
    uint64_t hash = CLBI_HASH_START;
    CLB_TRY(hash_key(&hash, run, key));
    for (uint64_t i = hash ^ hash >> 32;; i++) {
        *bucket = &dict->buckets[i % dict->nbuckets];
        if (**bucket == 0 || keys_equal(run, key, &dict->items[**bucket - 1]))
            return CLB_OK;
    }
}

static clb_status make_room(clbi_run *run, clbi_sequence *dict)
{
    if (dict->count < dict->nbuckets)
        return CLB_OK;
    dict->nbuckets = 2 * dict->nbuckets + 7;
    CLB_TRY(CLBI_TAKE(dict->buckets, &run->arena, dict->nbuckets));
    for (uint32_t i = 0; i < dict->count; i += 2) {
        uint32_t *bucket;
        CLB_TRY(find_bucket(&bucket, run, dict, &dict->items[i]));
        *bucket = i + 1;
    }
    return CLB_OK;
}

clb_status clbi_dict_find(const clbi_object **value, clbi_run *run, const clbi_object *dict,
                          const clbi_object *key)
{
    uint32_t *bucket;
    CLB_TRY(make_room(run, dict->sequence));
    CLB_TRY(find_bucket(&bucket, run, dict->sequence, key));
    *value = *bucket ? &dict->sequence->items[*bucket] : NULL;
    return CLB_OK;
}

clb_status clbi_dict_get(clbi_object *out, clbi_run *run, const clbi_object *dict,
                         const clbi_object *key)
{
    const clbi_object *value;
    CLB_TRY(clbi_dict_find(&value, run, dict, key));
    if (value) {
        *out = *value;
        return CLB_OK;
    }
    clbi_object text;
    CLB_TRY(clbi_spell(&text, run, 1, key, clbi_word_of("")));
    return CLBI_FAIL(CLB_ERROR_SHAPE, "the dict has no key '%.*s'", CLBI_SHOW(text.string));
}

clb_status clbi_dict_set(clbi_run *run, const clbi_object *dict, const clbi_object *key,
                         const clbi_object *value)
{
    clbi_sequence *entries = dict->sequence;
    uint32_t *bucket;
    CLB_TRY(make_room(run, entries));
    CLB_TRY(find_bucket(&bucket, run, entries, key));
    if (*bucket == 0) {
        clbi_object entry[] = {*key, *value};
        CLB_TRY(clbi_sequence_extend(run, entries, &(clbi_sequence){.count = 2, .items = entry}));
        *bucket = (uint32_t)entries->count - 1;
    }
    entries->items[*bucket] = *value;
    return CLB_OK;
}

clb_status clbi_dict_make(clbi_object *out, clbi_run *run, const clbi_sequence *pairs)
{
    CLB_TRY(clbi_sequence_make(out, run, CLBI_DICT, 0, NULL));
    for (size_t i = 0; i < pairs->count; i++)
        CLB_TRY(clbi_dict_set(run, out, clbi_item_of(&pairs->items[i], 0),
                              clbi_item_of(&pairs->items[i], 1)));
    return CLB_OK;
}
