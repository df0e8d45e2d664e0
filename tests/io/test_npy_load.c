/* Loading .npy data: the sample files, the headers that other programs write, and damaged ones. */
#include "support/support.h"

#include <stdio.h>
#include <string.h>

#define SAMPLE(name) TEST_DATA "/npy/" name ".npy"
#define DICT(descr, shape) "{'descr': '" descr "', 'fortran_order': False, 'shape': " shape "}"

/* A file in memory, which is handed out a few bytes at a time, as a socket would. */
typedef struct image {
    char bytes[512];
    size_t length;
    size_t position;
} image;

static int64_t read_image(void *user, void *data, size_t nbytes)
{
    image *file = user;
    size_t count = 0;
    while (count < nbytes && count < 5 && file->position < file->length)
        ((char *)data)[count++] = file->bytes[file->position++];
    return (int64_t)count;
}

/* The elements' bytes count up from 1. */
static image image_of(char version, const char *dict, size_t data_bytes)
{
    image file = {"\x93NUMPY", version == 1 ? 10 : 12, 0};
    file.bytes[6] = version;
    file.bytes[8] = (char)strlen(dict);
    file.length += (size_t)sprintf(file.bytes + file.length, "%s", dict);
    for (size_t i = 1; i <= data_bytes; i++)
        file.bytes[file.length++] = (char)i;
    return file;
}

static clb_status load_image(clb_tensor **out, clb_context *ctx, image *file)
{
    const clb_reader reader = {sizeof reader, read_image, file, "image", 0};
    return clb_npy_load_from(out, ctx, &reader);
}

static void the_good_samples_load(void **state)
{
    static const char *const paths[] = {SAMPLE("good-big-endian"), SAMPLE("good-fortran"),
                                        SAMPLE("good-plain"), SAMPLE("good-python-2"),
                                        SAMPLE("good-version-2")};
    for (size_t i = has_float64(*state) ? 0 : 1; i < sizeof paths / sizeof *paths; i++) {
        CLB_AUTO(clb_tensor) *t = NULL;
        assert_ok(clb_npy_load(&t, *state, paths[i]));
        assert_int_equal(clb_tensor_dtype(t), i == 0 ? CLB_FLOAT64 : CLB_FLOAT32);
        assert_int_equal(clb_tensor_is_contiguous(t), i != 1);
        assert_true(clb_tensor_is_writable(t));
        assert_shape(t, 2, 3);
        assert_values(t, 1, 2, 3, 4, 5, 6);
    }
    CLB_AUTO(clb_tensor) *scalar = NULL;
    assert_ok(clb_npy_load(&scalar, *state, SAMPLE("good-zero-d")));
    assert_int_equal(clb_tensor_ndim(scalar), 0);
    assert_values(scalar, 2.5);
    CLB_AUTO(clb_tensor) *empty = NULL;
    assert_ok(clb_npy_load(&empty, *state, SAMPLE("good-empty")));
    assert_shape(empty, 0, 3);
}

static void the_bad_samples_are_refused_by_name_before_any_allocation(void **state)
{
    const uint64_t allocated = stats_of(*state).buffers_allocated;
    assert_ok(clb_context_trim(*state));
    clb_tensor *t;
    assert_refused(clb_npy_load(&t, *state, SAMPLE("bad-shape-overflows")), CLB_ERROR_IO,
                   "bad-shape-overflows.npy has a damaged header: the size of its shape overflows");
    assert_refused(clb_npy_load(&t, *state, SAMPLE("bad-strings")), CLB_ERROR_UNSUPPORTED,
                   "bad-strings.npy holds strings");
    assert_refused(clb_npy_load(&t, *state, SAMPLE("bad-text")), CLB_ERROR_IO,
                   "bad-text.npy is not a .npy file");
    assert_refused(clb_npy_load(&t, *state, SAMPLE("bad-truncated")), CLB_ERROR_IO,
                   "bad-truncated.npy is truncated: it has 148 bytes and needs at least 152");
    assert_refused(clb_npy_load(&t, *state, SAMPLE("none")), CLB_ERROR_IO, "none.npy: No such");
    assert_refused(clb_npy_load(&t, *state, TEST_DATA), CLB_ERROR_IO, "Is a directory");
    assert_null(t);
    assert_int_equal(stats_of(*state).buffers_allocated, allocated);
}

static void the_headers_of_other_writers_load(void **state)
{
    static const char *const dicts[] = {
        "{'descr':'|u1','fortran_order':False,'shape':(3,)}",
        "{\"shape\": [3], \"descr\": \"u1\", \"fortran_order\": false}\r\n",
        "{u'descr': u'<u1', u'fortran_order': True, u'shape': (3L,), }  \n",
        " {\n\t'descr' : '=B' , 'fortran_order' : False , 'shape' : ( 3 ) }",
        DICT("uint8", "(3, )"),
        DICT(">u1", "(3,)"),
        DICT("ubyte", "(3,)"),
    };
    for (size_t i = 0; i < sizeof dicts / sizeof *dicts; i++) {
        image file = image_of((char)(1 + i % 3), dicts[i], 4);
        CLB_AUTO(clb_tensor) *t = NULL;
        assert_ok(load_image(&t, *state, &file));
        assert_shape(t, 3);
        assert_values(t, 1, 2, 3);
        assert_int_equal(file.position, file.length - 1);
    }
}

static void either_byte_order_gives_the_same_numbers_on_any_machine(void **state)
{
    image little = image_of(1, DICT("<u2", "(2,)"), 4);
    image big = image_of(1, DICT(">u2", "(2,)"), 4);
    CLB_AUTO(clb_tensor) *a = NULL;
    CLB_AUTO(clb_tensor) *b = NULL;
    assert_ok(load_image(&a, *state, &little));
    assert_ok(load_image(&b, *state, &big));
    assert_values(a, 0x0201, 0x0403);
    assert_values(b, 0x0102, 0x0304);
}

static void each_kind_of_damage_is_named(void **state)
{
#define EIGHT "1,1,1,1,1,1,1,1,"
    static const struct {
        const char *dict;
        clb_status status;
        const char *words;
    } cases[] = {
        {"", CLB_ERROR_IO, "not a Python dict"},
        {"{'descr' 1}", CLB_ERROR_IO, "a quoted key and a colon"},
        {"{'descr': 4}", CLB_ERROR_IO, "'descr' is not a string"},
        {"{'descr': 'u1' 'shape': ()}", CLB_ERROR_IO, "expected a comma"},
        {"{'descr': 'u1', 'shape': ()}", CLB_ERROR_IO, "'fortran_order' is missing"},
        {"{'shape': (), 'shape': ()}", CLB_ERROR_IO, "'shape' is repeated"},
        {"{'\033[2J': 1}", CLB_ERROR_IO, "'#[2J' is unknown"},
        {"{'fortran_order': 2}", CLB_ERROR_IO, "neither True nor False"},
        {DICT("u1", "()") "x", CLB_ERROR_IO, "text follows"},
        {DICT("u1", "3"), CLB_ERROR_IO, "not a tuple"},
        {DICT("u1", "(1.5,)"), CLB_ERROR_IO, "whole numbers"},
        {DICT("u1", "(-1,)"), CLB_ERROR_IO, "negative"},
        {DICT("u1", "(9223372036854775808,)"), CLB_ERROR_IO, "a size overflows"},
        {DICT("f8", "(0, 2305843009213693952)"), CLB_ERROR_IO, "overflows"},
        {DICT("u1", "(" EIGHT EIGHT EIGHT EIGHT "1)"), CLB_ERROR_LIMIT, "32 dimensions"},
        {DICT("u1", "(9,)"), CLB_ERROR_IO, "image is truncated"},
        {DICT("<c32", "()"), CLB_ERROR_UNSUPPORTED, "complex numbers"},
        {DICT("|O", "()"), CLB_ERROR_UNSUPPORTED, "pickled"},
        {DICT("<M8[s]", "()"), CLB_ERROR_UNSUPPORTED, "dates"},
        {DICT("", "()"), CLB_ERROR_UNSUPPORTED, "dtype ''"},
        {DICT("b byte", "()"), CLB_ERROR_UNSUPPORTED, "'b byte'"},
        {DICT("<f16", "()"), CLB_ERROR_UNSUPPORTED, "'<f16'"},
        {"{'descr': [('a', '<f4')]}", CLB_ERROR_UNSUPPORTED, "structured"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        image file = image_of(1, cases[i].dict, 8);
        clb_tensor *t;
        assert_refused(load_image(&t, *state, &file), cases[i].status, cases[i].words);
    }
}

static void a_file_cut_anywhere_is_refused(void **state)
{
    const image whole = image_of(2, DICT("<i4", "(2,)"), 8);
    for (size_t length = 0; length < whole.length; length++) {
        image file = whole;
        file.length = length;
        clb_tensor *t;
        assert_refused(load_image(&t, *state, &file), CLB_ERROR_IO,
                       length < 6 ? "not a .npy file" : "truncated");
    }
}

static void later_versions_huge_headers_and_archives_are_refused(void **state)
{
    clb_tensor *t;
    image later = image_of(4, DICT("u1", "()"), 1);
    assert_refused(load_image(&t, *state, &later), CLB_ERROR_UNSUPPORTED, "version 4.0");
    image huge = image_of(2, DICT("u1", "()"), 1);
    huge.bytes[11] = 0x7f;
    assert_refused(load_image(&t, *state, &huge), CLB_ERROR_LIMIT, "has a header of");
    image archive = {"PK\3\4 and so on", 14, 0};
    assert_refused(load_image(&t, *state, &archive), CLB_ERROR_IO, "such as an .npz");
}

static int64_t fail_to_read(void *user, void *data, size_t nbytes)
{
    (void)user, (void)data, (void)nbytes;
    return -1;
}

static void a_reader_may_fail_or_be_missing(void **state)
{
    clb_tensor *t;
    clb_reader reader = {.struct_size = sizeof reader};
    assert_refused(clb_npy_load_from(&t, *state, &reader), CLB_ERROR_ARGUMENT, "`read` is NULL");
    reader.read = fail_to_read;
    assert_refused(clb_npy_load_from(&t, *state, &reader), CLB_ERROR_IO, "cannot read the .npy");
}

static void a_header_says_where_each_element_lies(void **state)
{
    (void)state;
    CLB_AUTO(clb_npy_header) *header = NULL;
    assert_refused(clb_npy_header_load(&header, SAMPLE("bad-truncated")), CLB_ERROR_IO,
                   "truncated");
    assert_ok(clb_npy_header_load(&header, SAMPLE("good-fortran")));
    assert_true(header->dtype == CLB_FLOAT32 && header->fortran_order && header->ndim == 2);
    assert_memory_equal(header->shape, ((int64_t[]){2, 3}), 2 * sizeof(int64_t));
    assert_memory_equal(header->strides, ((int64_t[]){1, 2}), 2 * sizeof(int64_t));
    assert_int_equal(header->data_offset, 128);
    assert_int_equal(header->data_bytes, 24);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_good_samples_load),
        cmocka_unit_test(the_bad_samples_are_refused_by_name_before_any_allocation),
        cmocka_unit_test(the_headers_of_other_writers_load),
        cmocka_unit_test(either_byte_order_gives_the_same_numbers_on_any_machine),
        cmocka_unit_test(each_kind_of_damage_is_named),
        cmocka_unit_test(a_file_cut_anywhere_is_refused),
        cmocka_unit_test(later_versions_huge_headers_and_archives_are_refused),
        cmocka_unit_test(a_reader_may_fail_or_be_missing),
        cmocka_unit_test(a_header_says_where_each_element_lies),
    };
    return run_on_every_engine(tests);
}
