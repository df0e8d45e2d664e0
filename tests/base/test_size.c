/* Sizes as people write them. */
#include "base/size.h"
#include "support/support.h"

static void each_spelling_gives_its_bytes(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint64_t bytes;
    } cases[] = {
        {"0", 0},
        {"0M", 0},
        {"65536", 65536},
        {"100b", 100},
        {"512 bytes", 512},
        {"1.K", 1024},
        {".5k", 512},
        {"0.3K", 307},
        {"064M", 64 << 20},
        {"64Mi", 64 << 20},
        {"64mb", 64 << 20},
        {"1.5G", 3 << 29},
        {" 1.5 GiB\r", 3 << 29},
        {"1.50000000000000000000000001G", 3 << 29},
        {"2T", UINT64_C(2) << 40},
        {"999999999G", UINT64_C(999999999) << 30},
        {"4194304T", UINT64_C(1) << 62},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        uint64_t bytes = 1;
        if (!clbi_size_parse(&bytes, cases[i].text) || bytes != cases[i].bytes)
            fail_msg("%s gives %llu", cases[i].text, (unsigned long long)bytes);
    }
}

static void anything_else_is_refused(void **state)
{
    (void)state;
    static const char *const cases[] = {
        "",    ".",   "M",    "-1",   "1e3",   "0x10", "nan",        "12Q",
        "1KK", "1iB", "1,5G", "1 5G", "1.2.3", "1G 2", "4194304.5T", "18446744073709551617",
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        uint64_t bytes = 7;
        if (clbi_size_parse(&bytes, cases[i]) || bytes != 7)
            fail_msg("%s was read", cases[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_spelling_gives_its_bytes),
        cmocka_unit_test(anything_else_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
