/* Models: what is saved runs, a call is checked, and a file that is no valid model is refused. */
#include "support/scratch.h"
#include <clbroadcast/files.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PATH "m.safetensors"

/* JSON is written with ' for ", and ` for a " inside a string. */
#define VALUE(name, shape, more) "{`name`:`" name "`,`dtype`:`uint8`,`shape`:" shape more "}"
#define LISTS(inputs, outputs, tensors)                                                            \
    "{`inputs`:[" inputs "],`outputs`:[" outputs "],`tensors`:[" tensors "]}"
#define X VALUE("x", "[`n`]", "")
#define Y VALUE("y", "[`n`]", "")
#define W VALUE("w", "[1]", "")
#define WRITTEN ",`written`:true"

/* A file whose one tensor, w, is [3]. */
static void put_model(const char *version, const char *program, const char *signature)
{
    static char header[1 << 18];
    (void)snprintf(header, sizeof header,
                   "{'w':{'dtype':'U8','shape':[1],'data_offsets':[0,1]},'__metadata__':{"
                   "'clbroadcast.version':'%s','clbroadcast.program':'%s',"
                   "'clbroadcast.signature':'%s'}}",
                   version, program, signature);
    FILE *file = fopen(PATH, "wb");
    assert_non_null(file);
    uint64_t length = strlen(header);
    for (const char *at = header; *at; at++)
        length += *at == '`';
    for (int i = 0; i < 8; i++)
        fputc((int)(length >> 8 * i & 0xff), file);
    for (const char *at = header; *at; at++) {
        if (*at == '`')
            fputc('\\', file);
        fputc(*at == '`' || *at == '\'' ? '"' : *at, file);
    }
    fputc(3, file);
    assert_int_equal(fclose(file), 0);
}

static clb_model *model_of(clb_context *ctx, const char *program, const char *signature)
{
    clb_model *model;
    put_model("1", program, signature);
    assert_ok(clb_model_load(&model, ctx, PATH));
    return model;
}

static void assert_not_loaded(clb_context *ctx, clb_status status, const char *cause)
{
    clb_model *model;
    assert_refused(clb_model_load(&model, ctx, PATH), status, cause);
    assert_non_null(strstr(clb_last_error(), PATH));
    assert_null(model);
}

static void a_file_that_is_no_valid_model_is_refused_with_the_cause(void **state)
{
    static const struct {
        const char *signature;
        const char *cause;
    } cases[] = {
        {"{", "at byte 1 of its signature"},
        {"[]", "no list of inputs"},
        {LISTS("1", Y, W), "item 0 of its inputs lacks a name"},
        {LISTS(VALUE("x", "[1]", ",`written`:1"), Y, W), "a field of the wrong type"},
        {LISTS(VALUE("x y", "[1]", ""), Y, W), "no identifier"},
        {LISTS(X, VALUE("y", "[-1]", ""), W), "item 0 of its outputs has a shape"},
        {LISTS(X, VALUE("y", "[`\\\\u001b`]", ""), W), "has a shape"},
        {LISTS(
             X,
             VALUE("y", "[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1]", ""),
             W),
         "at most 32"},
        {LISTS(X, "{`name`:`y`,`dtype`:`float8`,`shape`:[]}", W), "unknown dtype"},
        {LISTS(VALUE("x", "[]", ",`number`:true"), Y, W), "cannot be a number"},
        {LISTS(X, "{`name`:`y`,`dtype`:`int64`,`shape`:[],`number`:true}", W), "be a number"},
        {LISTS(X, VALUE("y", "[1]", WRITTEN), W), "cannot be written"},
        {LISTS("", Y, W "," W), "item 1 of its tensors has the name of an earlier one"},
        {LISTS(X, Y, ""), "2 parameters, for 1 inputs and 0 tensors"},
        {LISTS(X, Y, VALUE("v", "[1]", "")), "'v' is missing"},
        {LISTS(X, Y, VALUE("w", "[2]", "")), "'w' has another dtype or shape"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        put_model("1", "x, w -> x * w", cases[i].signature);
        assert_not_loaded(*state, CLB_ERROR_IO, cases[i].cause);
    }
    put_model("1", "x, w -> x *", LISTS(X, Y, W));
    assert_not_loaded(*state, CLB_ERROR_SYNTAX, "the program of");
    put_model("1.0", "x, w -> x * w", LISTS(X, Y, W));
    assert_not_loaded(*state, CLB_ERROR_IO, "its version is '1.0'");
    assert_ok(clb_safetensors_save(PATH, 0, NULL, NULL));
    assert_not_loaded(*state, CLB_ERROR_IO, "holds tensors but no program");
}

static void a_later_version_is_refused_before_anything_else_is_read(void **state)
{
    put_model("2", "?", "?");
    assert_not_loaded(*state, CLB_ERROR_UNSUPPORTED, "version 2 of the format");
    put_model("10", "?", "?");
    assert_not_loaded(*state, CLB_ERROR_UNSUPPORTED, "upgrade clbroadcast");
}

static void a_model_has_the_limits_of_any_text(void **state)
{
    static char signature[1 << 14] = "{`inputs`:[0";
    for (size_t i = 0, used = strlen(signature); i < 4096; i++)
        used += (size_t)sprintf(signature + used, i < 4095 ? ",0" : ",0]}");
    put_model("1", "x -> x", signature);
    assert_not_loaded(*state, CLB_ERROR_LIMIT, "4097 inputs: the limit is 4096");

    CLB_AUTO(clb_model) *model = model_of(*state, "def f(w):\\n return f(w)", LISTS("", Y, W));
    clb_tensor *y;
    assert_refused(clb_model_run(1, &y, model, 0, NULL), CLB_ERROR_LIMIT, "200");
}

static void a_call_is_checked(void **state)
{
    CLB_AUTO(clb_model) *model =
        model_of(*state, "x, w -> assert len(x) < 3, `too\\\\x1b long`; x * w", LISTS(X, Y, W));
    CLB_AUTO(clb_context) *other = open_engine(ENGINE_REFERENCE);
    CLB_AUTO(clb_tensor) *x = tensor_of(*state, CLB_UINT8, CLB_DIMS(2), VALUES(1, 2));
    CLB_AUTO(clb_tensor) *wide = tensor_of(*state, CLB_INT32, CLB_DIMS(2), VALUES(1, 2));
    CLB_AUTO(clb_tensor) *longer = tensor_of(*state, CLB_UINT8, CLB_DIMS(3), VALUES(1, 2, 3));
    CLB_AUTO(clb_tensor) *foreign = tensor_of(other, CLB_UINT8, CLB_DIMS(2), VALUES(1, 2));
    CLB_AUTO(clb_tensor) *y = NULL;
    assert_refused(clb_model_run(1, &y, model, CLB_ARGS(x, x)), CLB_ERROR_ARGUMENT,
                   "the call has 2 inputs, but the model has 1: x");
    assert_refused(clb_model_run(0, NULL, model, CLB_ARGS(x)), CLB_ERROR_ARGUMENT, "has 1: y");
    assert_refused(clb_model_run(1, &y, model, CLB_ARGS(2)), CLB_ERROR_ARGUMENT, "be a tensor");
    assert_refused(clb_model_run(1, &y, model, CLB_ARGS(foreign)), CLB_ERROR_ARGUMENT, "context");
    assert_refused(clb_model_run(1, &y, NULL, CLB_ARGS(x)), CLB_ERROR_ARGUMENT, "NULL");
    assert_refused(clb_model_run(1, &y, model, CLB_ARGS(wide)), CLB_ERROR_SHAPE, "the output y");
    assert_null(y);
    assert_refused(clb_model_run(1, &y, model, CLB_ARGS(longer)), CLB_ERROR_SHAPE, "too");
    assert_string_equal(clb_last_error(), "too? long");
    assert_ok(clb_model_run(1, &y, model, CLB_ARGS(x)));
    assert_values(y, 3, 6);
}

static void a_model_writes_only_what_its_signature_says(void **state)
{
    const char *program = "x, w -> w += 1; x += w; x.sum(dtype=torch.uint8)[None]";
    CLB_AUTO(clb_tensor) *x = tensor_of(*state, CLB_UINT8, CLB_DIMS(2), VALUES(1, 2));
    CLB_AUTO(clb_tensor) *y = NULL;
    CLB_AUTO(clb_model) *sly = model_of(*state, program, LISTS(X, Y, VALUE("w", "[1]", WRITTEN)));
    assert_refused(clb_model_run(1, &y, sly, CLB_ARGS(CLB_INOUT(x))), CLB_ERROR_UNSUPPORTED,
                   "lost");
    assert_values(x, 1, 2);

    CLB_AUTO(clb_model) *model =
        model_of(*state, program, LISTS(VALUE("x", "[2]", WRITTEN), Y, VALUE("w", "[1]", WRITTEN)));
    assert_refused(clb_model_run(1, &y, model, CLB_ARGS(x)), CLB_ERROR_ARGUMENT, "CLB_INOUT(x)");
    assert_ok(clb_model_run(1, &y, model, CLB_ARGS(CLB_INOUT(x))));
    assert_values(y, 11);
    assert_values(x, 5, 6);
    assert_values(clb_model_tensor(model, "w"), 4);
    assert_null(clb_model_tensor(model, "x"));
}

static void what_is_saved_describes_itself_and_survives_an_update(void **state)
{
    const char *signature =
        "{\"inputs\":[{\"name\":\"x\",\"dtype\":\"float32\",\"shape\":[\"batch\",2],\"new\":1}],"
        "\"outputs\":[{\"name\":\"y\",\"dtype\":\"float32\",\"shape\":[\"batch\"]}],"
        "\"tensors\":[{\"name\":\"fc.weight\",\"dtype\":\"float32\",\"shape\":[2]}]}";
    CLB_AUTO(clb_tensor) *w = tensor_of(*state, CLB_FLOAT32, CLB_DIMS(2), VALUES(1, 10));
    CLB_AUTO(clb_tensor) *tuned = tensor_of(*state, CLB_FLOAT32, CLB_DIMS(2), VALUES(1, 100));
    CLB_AUTO(clb_tensor) *x = tensor_of(*state, CLB_FLOAT32, CLB_DIMS(1, 2), VALUES(2, 3));
    assert_refused(clb_model_save(PATH, "x, w -> x @ w", signature, 1, &x), CLB_ERROR_IO, "shape");
    assert_refused(clb_model_save(PATH, "x, w -> x @", signature, 1, &w), CLB_ERROR_SYNTAX, PATH);
    assert_int_equal(count_files(), 0);
    assert_ok(clb_model_save(PATH, "x, w -> x @ w", signature, 1, &w));
    assert_ok(clb_safetensors_update(PATH, CLB_NAMES("fc.weight"), &tuned));

    CLB_AUTO(clb_model) *model = NULL;
    CLB_AUTO(clb_tensor) *y = NULL;
    assert_ok(clb_model_load(&model, *state, PATH));
    assert_ok(clb_model_run(1, &y, model, CLB_ARGS(x)));
    assert_values(y, 302);
    assert_string_equal(clb_model_program(model), "x, w -> x @ w");
    assert_string_equal(clb_model_signature(model), signature);
    clb_model_value info = {.struct_size = sizeof info};
    assert_true(clb_model_input_count(model) == 1 && clb_model_output_count(model) == 1);
    assert_ok(clb_model_get_input(&info, model, 0));
    assert_string_equal(info.name, "x");
    assert_string_equal(info.size_names[0], "batch");
    assert_true(info.dtype == CLB_FLOAT32 && info.ndim == 2 && !info.size_names[1]);
    assert_true(info.shape[0] == -1 && info.shape[1] == 2);
    assert_ok(clb_model_get_output(&info, model, 0));
    assert_string_equal(info.name, "y");
    assert_refused(clb_model_get_output(&info, model, 1), CLB_ERROR_ARGUMENT, "only 1");
}

int main(void)
{
    if (!HAVE_JANSSON) {
        puts("skipped: built without Jansson");
        return 77;
    }
    const struct CMUnitTest tests[] = {
        scratch_test(a_file_that_is_no_valid_model_is_refused_with_the_cause),
        scratch_test(a_later_version_is_refused_before_anything_else_is_read),
        scratch_test(a_model_has_the_limits_of_any_text),
        scratch_test(a_call_is_checked),
        scratch_test(a_model_writes_only_what_its_signature_says),
        scratch_test(what_is_saved_describes_itself_and_survives_an_update),
    };
    return run_on_engine(tests, ENGINE_REFERENCE);
}
