/* Saving .npy files, at once and in steps. */
#include "io/npy_header.h"
#include "support/scratch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void a_view_is_saved_in_c_order_under_numpys_header(void **state)
{
    CLB_AUTO(clb_tensor) *t = tensor_of(*state, CLB_UINT8, CLB_DIMS(2, 2), VALUES(97, 98, 99, 100));
    CLB_AUTO(clb_tensor) *turned = NULL;
    assert_ok(clb_transpose(&turned, t, 0, 1));
    assert_ok(clb_npy_save("a.npy", turned));
    char expected[200] = "\x93NUMPY\1\0\166\0";
    sprintf(expected + 10, "%-117s\nacbd",
            "{'descr': '|u1', 'fortran_order': False, 'shape': (2, 2), }");
    assert_memory_equal(text_in("a.npy"), expected, 128 + sizeof "acbd");
}

/* Rows that are longer than the buffer, and runs of short rows that do not divide it. */
static void a_tensor_of_several_buffers_survives_saving_and_loading(void **state)
{
    const int64_t rows = CLBI_NPY_CHUNK_BYTES / sizeof(int64_t) / 7 + 5;
    const size_t count = 2 * (size_t)rows * 7;
    int64_t *values = malloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (int64_t)i;
    CLB_AUTO(clb_tensor) *t = NULL;
    CLB_AUTO(clb_tensor) *loaded = NULL;
    assert_ok(clb_tensor_from_host(&t, *state, CLB_INT64, CLB_DIMS(2, rows, 7), values,
                                   count * sizeof *values));
    assert_ok(clb_npy_save("a.npy", t));
    assert_ok(clb_npy_load(&loaded, *state, "a.npy"));
    assert_shape(loaded, 2, rows, 7);
    memset(values, 0, count * sizeof *values);
    assert_ok(clb_tensor_read(values, count * sizeof *values, loaded));
    size_t right = 0;
    while (right < count && values[right] == (int64_t)right)
        right++;
    free(values);
    assert_int_equal(right, count);
}

static void a_refused_save_keeps_the_earlier_file(void **state)
{
    put_file("a.npy", "old");
    CLB_AUTO(clb_tensor) *half = tensor_of(*state, CLB_BFLOAT16, CLB_DIMS(1), VALUES(1));
    assert_refused(clb_npy_save("a.npy", half), CLB_ERROR_UNSUPPORTED, "cast to float32");
    CLB_AUTO(clb_tensor) *hollow = NULL;
    assert_ok(clb_tensor_placeholder(&hollow, *state, CLB_INT8, CLB_DIMS(3)));
    assert_refused(clb_npy_save("a.npy", hollow), CLB_ERROR_ARGUMENT, "placeholder");
    assert_string_equal(text_in("a.npy"), "old");
    assert_int_equal(count_files(), 1);
}

static void a_writer_takes_exactly_its_elements(void **state)
{
    CLB_AUTO(clb_tensor) *row = tensor_of(*state, CLB_INT16, CLB_DIMS(2), VALUES(1, 2));
    CLB_AUTO(clb_tensor) *other = tensor_of(*state, CLB_INT32, CLB_DIMS(1), VALUES(1));
    CLB_AUTO(clb_npy_writer) *writer = NULL;
    assert_ok(clb_npy_writer_create(&writer, "a.npy", CLB_INT16, CLB_DIMS(2, 2)));
    assert_ok(clb_npy_writer_append(writer, row));
    assert_refused(clb_npy_writer_append(writer, other), CLB_ERROR_DTYPE, "holds int16");
    assert_refused(clb_npy_writer_commit(1, &writer), CLB_ERROR_SHAPE, "lacks 2 elements");
    assert_ok(clb_npy_writer_append(writer, row));
    assert_refused(clb_npy_writer_append(writer, row), CLB_ERROR_SHAPE, "room for 0");
    assert_ok(clb_npy_writer_commit(1, &writer));
    assert_refused(clb_npy_writer_commit(1, &writer), CLB_ERROR_ARGUMENT, "been committed");
    CLB_AUTO(clb_tensor) *loaded = NULL;
    assert_ok(clb_npy_load(&loaded, *state, "a.npy"));
    assert_values(loaded, 1, 2, 1, 2);
}

static void a_reserved_draft_is_filled_from_outside(void **state)
{
    CLB_AUTO(clb_npy_writer) *writer = NULL;
    uint64_t offset = 1;
    assert_ok(clb_npy_writer_create(&writer, "a.npy", CLB_UINT8, CLB_DIMS(3)));
    assert_ok(clb_npy_writer_reserve(&offset, writer));
    assert_int_equal(offset % 64, 0);
    FILE *draft = fopen(clb_npy_writer_draft_path(writer), "r+b");
    assert_true(draft && fseek(draft, (long)offset + 1, SEEK_SET) == 0 && fputc(7, draft) == 7 &&
                fclose(draft) == 0);
    assert_ok(clb_npy_writer_commit(1, &writer));
    CLB_AUTO(clb_tensor) *loaded = NULL;
    assert_ok(clb_npy_load(&loaded, *state, "a.npy"));
    assert_values(loaded, 0, 7, 0);
}

static void a_writer_refuses_what_no_file_can_hold(void **state)
{
    (void)state;
    static const int64_t zeros[33];
    clb_npy_writer *writer;
    assert_refused(clb_npy_writer_create(&writer, "a", (clb_dtype)99, 0, NULL), CLB_ERROR_ARGUMENT,
                   "not a dtype");
    assert_refused(clb_npy_writer_create(&writer, "a", CLB_BOOL, CLB_DIMS(-1)), CLB_ERROR_SHAPE,
                   "negative");
    assert_refused(clb_npy_writer_create(&writer, "a", CLB_BOOL, 33, zeros), CLB_ERROR_LIMIT, "33");
    assert_refused(clb_npy_writer_create(&writer, "a", CLB_INT16, CLB_DIMS(INT64_MAX)),
                   CLB_ERROR_LIMIT, "overflows");
    assert_int_equal(count_files(), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_view_is_saved_in_c_order_under_numpys_header),
        scratch_test(a_tensor_of_several_buffers_survives_saving_and_loading),
        scratch_test(a_refused_save_keeps_the_earlier_file),
        scratch_test(a_writer_takes_exactly_its_elements),
        scratch_test(a_reserved_draft_is_filled_from_outside),
        scratch_test(a_writer_refuses_what_no_file_can_hold),
    };
    return run_on_every_engine(tests);
}
