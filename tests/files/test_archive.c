/* The companion library: what it saves it loads, and what is damaged it refuses with the cause. */
#include "support/scratch.h"
#include <clbroadcast/files.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PATH "m.safetensors"
#define ENTRY(key, dtype, shape, offsets)                                                          \
    "\"" key "\":{\"dtype\":\"" dtype "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"
#define ONE(dtype, shape, offsets) "{" ENTRY("a", dtype, shape, offsets) "}"
#define TWO(first, second)                                                                         \
    "{" ENTRY("a", "U8", "[4]", first) "," ENTRY("b", "U8", "[4]", second) "}"

/* The data is the bytes 1, 2, 3 and so on. */
static void put_stated(uint64_t length, const char *header, int data_bytes)
{
    FILE *file = fopen(PATH, "wb");
    assert_non_null(file);
    for (int i = 0; i < 8; i++)
        fputc((int)(length >> 8 * i & 0xff), file);
    fputs(header, file);
    for (int i = 1; i <= data_bytes; i++)
        fputc(i, file);
    assert_int_equal(fclose(file), 0);
}

static void put_model(const char *header, int data_bytes)
{
    put_stated(strlen(header), header, data_bytes);
}

static void assert_not_opened(clb_status status, const char *cause)
{
    clb_archive *archive;
    assert_refused(clb_archive_open(&archive, PATH), status, cause);
    assert_non_null(strstr(clb_last_error(), PATH));
    assert_null(archive);
}

static void a_damaged_header_is_refused_on_opening_with_its_cause(void **state)
{
    (void)state;
    static const struct {
        const char *header;
        int data_bytes;
        const char *cause;
    } cases[] = {
        {TWO("[0,4]", "[2,6]"), 6, "'a' and 'b' overlap"},
        {TWO("[0,4]", "[0,4]"), 4, "'a' and 'b' overlap"},
        {TWO("[0,4]", "[6,10]"), 10, "a hole of 2 bytes before 'b'"},
        {TWO("[1,5]", "[5,9]"), 9, "a hole of 1 bytes before 'a'"},
        {TWO("[0,4]", "[8,4]"), 8, "'b' ends at offset 4, before it begins at 8"},
        {TWO("[0,4]", "[4,8]"), 7, "is truncated"},
        {TWO("[0,4]", "[4,8]"), 11, "its last 3 bytes belong to no tensor"},
        {ONE("U8", "[9223372036854775807]", "[0,9223372036854775807]"), 4, "is truncated"},
        {ONE("U8", "[4]", "[0,18446744073709551620]"), 4, "too big integer"},
        {ONE("U8", "[4]", "[-4,0]"), 4, "data_offsets of 'a'"},
        {ONE("U8", "[4]", "[0,4,4]"), 4, "data_offsets of 'a'"},
        {ONE("F32", "[2]", "[0,4]"), 4, "has 4 bytes, but its dtype and shape need 8"},
        {ONE("F4", "[2,4]", "[0,8]"), 8, "has 8 bytes, but its dtype and shape need 4"},
        {ONE("F32", "[4611686018427387905]", "[0,4]"), 4, "the shape of 'a' overflows"},
        {ONE("U8", "[0,4294967296,4294967296]", "[0,0]"), 0, "the shape of 'a' overflows"},
        {ONE("U8", "[-2,-2]", "[0,4]"), 4, "not a list of sizes"},
        {ONE("U8", "[4.0]", "[0,4]"), 4, "not a list of sizes"},
        {ONE("U8", "1", "[0,1]"), 1, "not a list of sizes"},
        {"{" ENTRY("a", "U8", "[]", "[0,1]") "," ENTRY("\\u0061", "U8", "[]", "[0,1]") "}", 1,
         "duplicate object key"},
        {"{\"\\u001b[2J\":1}", 0, "'?[2J' has no dtype"},
        {"{\"__metadata__\":{\"n\":1}}", 0, "__metadata__ is not an object of strings"},
        {"{\"\xff\":1}", 0, "byte 0xff"},
        {"{}x", 0, "end of file expected"},
        {"[]", 0, "not a JSON object"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        put_model(cases[i].header, cases[i].data_bytes);
        assert_not_opened(CLB_ERROR_IO, cases[i].cause);
    }
}

static void a_length_is_not_believed(void **state)
{
    (void)state;
    put_stated(3, "{}", 0);
    assert_not_opened(CLB_ERROR_IO, "states a header of 3");
    put_stated(UINT64_MAX, "{}", 0);
    assert_not_opened(CLB_ERROR_IO, "states a header of 18446744073709551615");
    put_stated(1 << 25, "{}", 0);
    assert_int_equal(truncate(PATH, 1 << 26), 0);
    assert_not_opened(CLB_ERROR_LIMIT, "a header of 33554432 bytes");
}

static void another_kind_of_file_is_named(void **state)
{
    (void)state;
    assert_not_opened(CLB_ERROR_IO, "No such file");
    put_file(PATH, "");
    assert_not_opened(CLB_ERROR_IO, "it is empty");
    put_file(PATH, "<!DOCTYPE html>");
    assert_not_opened(CLB_ERROR_IO, "not a safetensors or .npz file");
    put_file(PATH, "version https://git-lfs.example/spec/v1\n");
    assert_not_opened(CLB_ERROR_IO, "git lfs pull");
}

static void
keys_come_in_the_order_of_their_data_and_an_unsupported_dtype_spares_others(void **state)
{
    // clang-format off
    put_model("{" ENTRY("last", "U16", "[]", "[3,5]") ",\"__metadata__\":{\"format\":\"pt\"},"
                  ENTRY("none", "F64", "[0,3]", "[2,2]") "," ENTRY("odd", "F8_E4M3", "[1]", "[2,3]") ","
                  ENTRY("first", "U8", "[2,1]", "[0,2]") "}   ", 5);
    // clang-format on
    CLB_AUTO(clb_archive) *archive = NULL;
    assert_ok(clb_archive_open(&archive, PATH));
    const char *const keys[] = {"first", "none", "odd", "last"};
    assert_int_equal(clb_archive_count(archive), 4);
    for (size_t i = 0; i < 4; i++)
        assert_string_equal(clb_archive_key(archive, i), keys[i]);
    assert_null(clb_archive_key(archive, 4));

    clb_archive_info info = {0};
    assert_refused(clb_archive_get_info(&info, archive, "none"), CLB_ERROR_ARGUMENT, "struct_size");
    info.struct_size = sizeof info;
    assert_ok(clb_archive_get_info(&info, archive, "none"));
    assert_true(info.dtype == CLB_FLOAT64 && info.ndim == 2 && info.shape[1] == 3);

    CLB_AUTO(clb_tensor) *t = NULL;
    assert_refused(clb_archive_load(&t, *state, archive, "odd"), CLB_ERROR_UNSUPPORTED, "F8_E4M3");
    assert_refused(clb_archive_load(&t, *state, archive, "las"), CLB_ERROR_ARGUMENT,
                   "no member 'las' (its keys: first, none, odd, last)");
    assert_ok(clb_archive_load(&t, *state, archive, "last"));
    assert_values(t, 4 + 5 * 256);
}

static void every_dtype_makes_a_round_trip_from_a_transposed_view(void **state)
{
    enum { COUNT = CLB_FLOAT64 + 1 };
    const char *keys[COUNT];
    clb_tensor *tensors[COUNT];
    for (int i = 0; i < COUNT; i++) {
        keys[i] = clb_dtype_name((clb_dtype)i);
        CLB_AUTO(clb_tensor) *t =
            tensor_of(*state, (clb_dtype)i, CLB_DIMS(2, 3), VALUES(1, 1, 0, 0, 1, 0));
        assert_ok(clb_permute(&tensors[i], t, CLB_DIMS(1, 0)));
    }
    assert_ok(clb_safetensors_save(PATH, COUNT, keys, tensors));
    CLB_AUTO(clb_archive) *archive = NULL;
    assert_ok(clb_archive_open(&archive, PATH));
    for (int i = 0; i < COUNT; i++) {
        CLB_AUTO(clb_tensor) *t = NULL;
        assert_ok(clb_archive_load(&t, *state, archive, keys[i]));
        assert_int_equal(clb_tensor_dtype(t), i);
        assert_shape(t, 3, 2);
        assert_values(t, 1, 0, 1, 1, 0, 0);
        clb_tensor_release(tensors[i]);
    }
}

static bool stop_at_once(void *user, uint64_t done, uint64_t total)
{
    *(double *)user = (double)done / (double)total;
    return false;
}

static void a_large_tensor_is_read_in_parts_which_can_be_cancelled_or_cut_short(void **state)
{
    enum { COUNT = 3 << 18 };
    static int64_t saved[COUNT], loaded[COUNT];
    for (int i = 0; i < COUNT; i++)
        saved[i] = i;
    CLB_AUTO(clb_tensor) *t = NULL, *back = NULL, *none = NULL;
    CLB_AUTO(clb_archive) *archive = NULL;
    assert_ok(clb_tensor_from_host(&t, *state, CLB_INT64, CLB_DIMS(COUNT), saved, sizeof saved));
    assert_ok(clb_safetensors_save(PATH, CLB_NAMES("t"), &t));
    assert_ok(clb_archive_open(&archive, PATH));
    assert_ok(clb_archive_load(&back, *state, archive, "t"));
    assert_ok(clb_tensor_read(loaded, sizeof loaded, back));
    assert_true(memcmp(saved, loaded, sizeof saved) == 0);

    double share = 0;
    clb_archive_set_progress(archive, stop_at_once, &share);
    assert_refused(clb_archive_load(&none, *state, archive, "t"), CLB_ERROR_CANCELLED, PATH);
    assert_true(share > 0 && share < 1 && !none);
    clb_archive_set_progress(archive, NULL, NULL);
    assert_int_equal(truncate(PATH, sizeof saved), 0);
    assert_refused(clb_archive_load(&none, *state, archive, "t"), CLB_ERROR_IO, "cut short");
}

static void a_save_that_fails_leaves_the_old_file_and_no_other(void **state)
{
    put_file(PATH, "old");
    CLB_AUTO(clb_tensor) *small = tensor_of(*state, CLB_UINT8, CLB_DIMS(1), VALUES(1));
    CLB_AUTO(clb_tensor) *wide = tensor_of(*state, CLB_INT32, CLB_DIMS(1), VALUES(1));
    CLB_AUTO(clb_tensor) *hollow = NULL;
    assert_ok(clb_tensor_placeholder(&hollow, *state, CLB_UINT8, CLB_DIMS(1)));
    clb_tensor *const pair[] = {small, wide};
    assert_refused(clb_safetensors_save(PATH, CLB_NAMES("a", "a"), pair), CLB_ERROR_ARGUMENT,
                   "'a' is given twice");
    assert_refused(clb_safetensors_save(PATH, CLB_NAMES("__metadata__"), pair), CLB_ERROR_ARGUMENT,
                   "reserves");
    assert_refused(clb_safetensors_save(PATH, CLB_NAMES("\xff"), pair), CLB_ERROR_ARGUMENT,
                   "UTF-8");
    assert_refused(clb_safetensors_save(PATH, CLB_NAMES("a", NULL), pair), CLB_ERROR_ARGUMENT,
                   "NULL");
    assert_refused(clb_safetensors_save(PATH, CLB_NAMES("a", "b"), (clb_tensor *[]){wide, hollow}),
                   CLB_ERROR_ARGUMENT, "placeholder");

    clb_npy_writer *writer;
    assert_refused(clb_safetensors_writer_create(&writer, PATH, CLB_NAMES("a", "b"), pair),
                   CLB_ERROR_ARGUMENT, "'b' has larger elements than 'a'");
    assert_ok(clb_safetensors_writer_create(&writer, PATH, CLB_NAMES("a"), &wide));
    assert_ok(clb_npy_writer_append(writer, small));
    assert_refused(clb_npy_writer_append(writer, wide), CLB_ERROR_SHAPE, "room for 0");
    assert_refused(clb_npy_writer_commit(1, &writer), CLB_ERROR_SHAPE, "lacks 3 bytes");
    clb_npy_writer_release(writer);
    assert_string_equal(text_in(PATH), "old");
    assert_int_equal(count_files(), 1);
}

static void an_update_sets_its_keys_and_keeps_the_rest(void **state)
{
    put_model(TWO("[0,4]", "[4,8]"), 8);
    CLB_AUTO(clb_tensor) *wide = tensor_of(*state, CLB_INT64, CLB_DIMS(1), VALUES(-9));
    CLB_AUTO(clb_tensor) *hollow = NULL, *a = NULL, *b = NULL;
    assert_ok(clb_tensor_placeholder(&hollow, *state, CLB_UINT8, CLB_DIMS(1)));
    assert_refused(clb_safetensors_update(PATH, CLB_NAMES("b"), &hollow), CLB_ERROR_ARGUMENT,
                   "placeholder");
    assert_ok(clb_safetensors_update(PATH, CLB_NAMES("a"), &wide));
    CLB_AUTO(clb_archive) *archive = NULL;
    assert_ok(clb_archive_open(&archive, PATH));
    assert_ok(clb_archive_load(&a, *state, archive, "a"));
    assert_ok(clb_archive_load(&b, *state, archive, "b"));
    assert_values(a, -9);
    assert_values(b, 5, 6, 7, 8);
    assert_int_equal(count_files(), 1);
}

static void no_format_is_saved_under_the_ending_of_another(void **state)
{
    CLB_AUTO(clb_tensor) *t = tensor_of(*state, CLB_UINT8, CLB_DIMS(1), VALUES(1));
    assert_refused(clb_safetensors_save("m.npz", CLB_NAMES("a"), &t), CLB_ERROR_ARGUMENT, "zip");
    assert_refused(clb_safetensors_update("m.pth", CLB_NAMES("a"), &t), CLB_ERROR_ARGUMENT,
                   "PyTorch");
    assert_refused(clb_npy_save(PATH, t), CLB_ERROR_ARGUMENT, "it is a safetensors file");
    assert_int_equal(count_files(), 0);
}

int main(void)
{
    if (!HAVE_JANSSON) {
        puts("skipped: built without Jansson");
        return 77;
    }
    const struct CMUnitTest tests[] = {
        scratch_test(a_damaged_header_is_refused_on_opening_with_its_cause),
        scratch_test(a_length_is_not_believed),
        scratch_test(another_kind_of_file_is_named),
        scratch_test(keys_come_in_the_order_of_their_data_and_an_unsupported_dtype_spares_others),
        scratch_test(every_dtype_makes_a_round_trip_from_a_transposed_view),
        scratch_test(a_large_tensor_is_read_in_parts_which_can_be_cancelled_or_cut_short),
        scratch_test(a_save_that_fails_leaves_the_old_file_and_no_other),
        scratch_test(an_update_sets_its_keys_and_keeps_the_rest),
        scratch_test(no_format_is_saved_under_the_ending_of_another),
    };
    return run_on_engine(tests, ENGINE_REFERENCE);
}
