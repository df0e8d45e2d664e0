/* Finding and adding the entries of a dict. */
#include "lang/interpreter/dict.h"

#include "lang/interpreter/operators.h"
#include "lang/interpreter/spelling.h"

clb_status clbi_dict_find(clbi_object **value, clbi_run *run, const clbi_object *dict,
                          const clbi_object *key)
{
    *value = NULL;
    if (key->type == CLBI_TENSOR || key->type == CLBI_LIST || key->type == CLBI_DICT)
        return CLBI_ILL_FORMED("%s cannot be the key of a dict", clbi_describe(key));
    clbi_sequence *entries = dict->sequence;
    for (size_t i = 0; i < entries->count && !*value; i += 2) {
        bool truth;
        CLB_TRY(clbi_matches(&truth, run, key, &entries->items[i]));
        *value = truth ? &entries->items[i + 1] : NULL;
    }
    return CLB_OK;
}

clb_status clbi_dict_get(clbi_object *out, clbi_run *run, const clbi_object *dict,
                         const clbi_object *key)
{
    clbi_object *value;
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
    clbi_object *old;
    CLB_TRY(clbi_dict_find(&old, run, dict, key));
    if (old) {
        *old = *value;
        return CLB_OK;
    }
    clbi_object entry[] = {*key, *value};
    return clbi_sequence_extend(run, dict->sequence, &(clbi_sequence){.count = 2, .items = entry});
}

clb_status clbi_dict_make(clbi_object *out, clbi_run *run, const clbi_sequence *pairs)
{
    CLB_TRY(clbi_sequence_make(out, run, CLBI_DICT, 0, NULL));
    for (size_t i = 0; i < pairs->count; i++) {
        const clbi_object *pair = &pairs->items[i];
        if (clbi_count_of(pair) != 2)
            return CLBI_MISMATCH(pair, "a pair of a key and a value");
        CLB_TRY(clbi_dict_set(run, out, clbi_item_of(pair, 0), clbi_item_of(pair, 1)));
    }
    return CLB_OK;
}
