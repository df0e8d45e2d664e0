/* The hash names stored files, so its values must never change. */
#include "base/hash.h"
#include "support/support.h"

static void the_hash_is_fnv_1a_however_the_data_is_divided(void **state)
{
    (void)state;
    assert_int_equal(clbi_hash(CLBI_HASH_START, "a", 1), UINT64_C(0xaf63dc4c8601ec8c));
    assert_int_equal(clbi_hash(clbi_hash(CLBI_HASH_START, "foo", 3), "bar", 3),
                     UINT64_C(0x85944171f73967e8));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_hash_is_fnv_1a_however_the_data_is_divided),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
