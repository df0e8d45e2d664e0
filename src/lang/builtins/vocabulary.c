/* The table of all functions, and the other words that a text can use without defining them. */
#include "lang/builtins/vocabulary.h"

#include "base/hash.h"
#include "base/hash_index.h"
#include "base/lock.h"
#include "base/memory.h"
#include "lang/builtins/tables.h"
#include "lang/library/files.h"

#include <math.h>
#include <stdio.h>

// clang-format off
static const struct {
    const char *folder;   /* in lang/library */
    const char *prefixes; /* that reach it without an import; the first is the one to show */
    clbi_module fallback; /* where a search goes on */
} modules[CLBI_MODULE_COUNT] = {
    [CLBI_NO_MODULE] = {"", "", CLBI_NO_MODULE},
    [CLBI_IN_PYTHON] = {"python", "", CLBI_NO_MODULE},
    [CLBI_IN_LIST] = {"list", "", CLBI_NO_MODULE},
    [CLBI_IN_DICT] = {"dict", "", CLBI_NO_MODULE},
    [CLBI_IN_STR] = {"str", "", CLBI_NO_MODULE},
    [CLBI_IN_MATH] = {"math", "math", CLBI_NO_MODULE},
    [CLBI_IN_NUMPY] = {"numpy", "numpy np", CLBI_NO_MODULE},
    [CLBI_IN_FUNCTOOLS] = {"functools", "functools", CLBI_NO_MODULE},
    [CLBI_IN_ITERTOOLS] = {"itertools", "itertools", CLBI_NO_MODULE},
    [CLBI_IN_BUILTIN] = {"", "", CLBI_NO_MODULE},
    [CLBI_IN_TORCH] = {"torch", "torch clbroadcast", CLBI_IN_BUILTIN},
    [CLBI_IN_TENSOR] = {"tensor", "Tensor torch.Tensor", CLBI_IN_TORCH},
    [CLBI_IN_NN] = {"", "torch.nn nn", CLBI_IN_FUNCTIONAL},
    [CLBI_IN_FUNCTIONAL] = {"functional", "torch.nn.functional torch.functional F", CLBI_IN_BUILTIN},
    [CLBI_IN_SPECIAL] = {"special", "torch.special", CLBI_IN_BUILTIN},
    [CLBI_IN_LINALG] = {"linalg", "torch.linalg", CLBI_IN_BUILTIN},
    [CLBI_IN_MASKED] = {"masked", "torch.masked", CLBI_IN_BUILTIN},
    [CLBI_IN_FFT] = {"fft", "torch.fft", CLBI_NO_MODULE},
    [CLBI_IN_CUDA] = {"cuda", "torch.cuda", CLBI_NO_MODULE},
    [CLBI_IN_SIGNAL] = {"", "torch.signal", CLBI_NO_MODULE},
    [CLBI_IN_WINDOWS] = {"signal.windows", "torch.signal.windows", CLBI_NO_MODULE},
    [CLBI_IN_AUTOGRAD] = {"", "torch.autograd", CLBI_NO_MODULE},
    [CLBI_IN_AUTOGRAD_FUNCTIONAL] = {"", "torch.autograd.functional", CLBI_NO_MODULE},
    [CLBI_IN_PRIM] = {"", "prim", CLBI_IN_BUILTIN},
};

static const clbi_function *const tables[] = {
    clbi_elementwise_functions, clbi_reduction_functions, clbi_view_functions,
    clbi_inquiry_functions, clbi_primitive_functions, clbi_number_functions,
    clbi_sequence_functions, clbi_iterator_functions, clbi_method_functions,
    clbi_random_functions, clbi_complex_functions, clbi_autograd_functions,
};

/* Other names of the built-ins. */
static const char *const aliases[][2] = {
    {"absolute", "abs"}, {"negative", "neg"}, {"sgn", "sign"}, {"fix", "trunc"}, {"clip", "clamp"},
    {"subtract", "sub"}, {"multiply", "mul"}, {"divide", "div"}, {"true_divide", "div"},
    {"arcsin", "asin"}, {"arccos", "acos"}, {"arctan", "atan"}, {"arctan2", "atan2"},
    {"arcsinh", "asinh"}, {"arccosh", "acosh"}, {"arctanh", "atanh"},
    {"expit", "sigmoid"}, {"gammaln", "lgamma"},
    {"not_equal", "ne"}, {"less", "lt"}, {"less_equal", "le"}, {"greater", "gt"},
    {"greater_equal", "ge"}, {"full_like", "fill"}, {"bmm", "matmul"},
    {"swapaxes", "transpose"}, {"swapdims", "transpose"}, {"moveaxis", "movedim"},
    {"broadcast_to", "expand"}, {"ravel", "flatten"}, {"type", "to"},
    {"byte", "uint8"}, {"char", "int8"}, {"short", "int16"}, {"int", "int32"}, {"long", "int64"},
    {"half", "float16"}, {"double", "float64"},
};

static const struct {
    const char *word;
    clb_operand value;
} constants[] = {
    {"true", {CLB_OPERAND_BOOL, {.b = true}}}, {"false", {CLB_OPERAND_BOOL, {.b = false}}},
    {"inf", {CLB_OPERAND_FLOAT, {.f = INFINITY}}}, {"nan", {CLB_OPERAND_FLOAT, {.f = NAN}}},
    {"pi", {CLB_OPERAND_FLOAT, {.f = 3.141592653589793}}},
    {"e", {CLB_OPERAND_FLOAT, {.f = 2.718281828459045}}},
    {"tau", {CLB_OPERAND_FLOAT, {.f = 6.283185307179586}}},
    {"newaxis", {CLB_OPERAND_NONE, {.u = 0}}},
};
// clang-format on

/* These are kept for the life of the process. The lock guards building the table, and loading. */
static clbi_lock lock = CLBI_LOCK_INIT;
static atomic_bool is_open;
static clbi_arena arena;
static clbi_function *functions;
static size_t capacity;
static clbi_hash_index by_name; /* of `functions`, whose count it has */
static clb_expr **files;        /* those of the library that have been parsed */

/* Finding */

const clbi_function *clbi_functions(size_t *count)
{
    *count = by_name.count;
    return functions;
}

clbi_word clbi_module_prefix(clbi_module module)
{
    const char *prefixes = modules[module == CLBI_IN_BUILTIN ? CLBI_IN_TORCH : module].prefixes;
    if (!*prefixes && module != CLBI_IN_PYTHON)
        return clbi_word_of(modules[module].folder);
    return (clbi_word){prefixes, (int)strcspn(prefixes, " ")};
}

static clbi_module find_module(clbi_module inside, clbi_word name)
{
    const clbi_word prefix = clbi_module_prefix(inside);
    char path[128];
    (void)snprintf(path, sizeof path, "%.*s%s%.*s", CLBI_SHOW(prefix), inside ? "." : "",
                   CLBI_SHOW(name));
    for (clbi_module module = CLBI_IN_PYTHON; module < CLBI_MODULE_COUNT; module++)
        if (clbi_word_among(clbi_word_of(path), modules[module].prefixes))
            return module;
    return CLBI_NO_MODULE;
}

static uint64_t hash_of(clbi_word name)
{
    return clbi_hash(CLBI_HASH_START, name.text, (size_t)name.length);
}

/* Searches a module and its fallbacks. */
static const clbi_function *find_in(clbi_module module, clbi_word name)
{
    const uint64_t hash = hash_of(name);
    for (; module; module = modules[module].fallback)
        for (int i = -1; (i = clbi_hash_index_next(&by_name, hash, i)) >= 0;)
            if (functions[i].module == module && clbi_word_is(name, functions[i].name))
                return &functions[i];
    return NULL;
}

/* A formula in C means the ops by their names, and not the library's functions around them. */
static const clbi_function *find_without_prefix(clbi_author author, clbi_word name)
{
    static const clbi_module order[] = {CLBI_IN_PRIM, CLBI_IN_PYTHON, CLBI_IN_TORCH,
                                        CLBI_IN_FUNCTIONAL, CLBI_IN_SPECIAL};
    const bool sees_prim =
        author == CLBI_AUTHOR_ENGINE || (author == CLBI_AUTHOR_LIBRARY && *name.text == '_');
    const clbi_function *found = NULL;
    for (size_t i = !sees_prim; i < CLBI_COUNT(order) && !found; i++)
        found = find_in(order[i], name);
    return found;
}

const clbi_function *clbi_function_find(clbi_module module, clbi_author author, clbi_word name)
{
    const clbi_function *found = module ? find_in(module, name) : find_without_prefix(author, name);
    if (!found && clbi_name_is_in_place(name) && name.text[name.length - 2] != '_')
        return clbi_function_find(module, author, (clbi_word){name.text, name.length - 1});
    if (!found || !found->alias)
        return found;
    const char *dot = strrchr(found->alias, '.');
    if (dot)
        module = find_module(CLBI_NO_MODULE, (clbi_word){found->alias, (int)(dot - found->alias)});
    return clbi_function_find(dot ? module : found->module, author,
                              clbi_word_of(dot ? dot + 1 : found->alias));
}

static bool find_constant(clbi_object *out, clbi_module module, clbi_word name)
{
    for (size_t i = 0; i < CLBI_COUNT(constants); i++) {
        *out = clbi_number_object(constants[i].value);
        /* A bare `e` is far more often a parameter that was left out than Euler's number. */
        if (clbi_word_is(name, constants[i].word))
            return module || !clbi_word_among(name, "e tau newaxis");
    }
    *out = (clbi_object){.type = CLBI_DOTS};
    if (clbi_word_is(name, "Ellipsis"))
        return true;
    *out = clbi_string_object(name);
    if (module && clbi_word_among(name, "contiguous_format preserve_format channels_last "
                                        "channels_last_3d strided"))
        return true;
    *out = clbi_dtype_object(CLB_BOOL);
    if (!clbi_dtype_find(&out->dtype, name))
        return false;
    /* torch.int and torch.float have 32 bits, but Python's own types stand for 64. */
    out->is_python_type = !module && clbi_word_among(name, "bool int float");
    if (out->is_python_type && out->dtype != CLB_BOOL)
        out->dtype = out->dtype == CLB_INT32 ? CLB_INT64 : CLB_FLOAT64;
    return true;
}

bool clbi_global_find(clbi_object *out, clbi_module module, clbi_author author, clbi_word name,
                      bool is_called)
{
    *out = (clbi_object){.type = CLBI_MODULE,
                         .module = is_called ? CLBI_NO_MODULE : (int)find_module(module, name)};
    if (out->module && (out->module != CLBI_IN_PRIM || author != CLBI_AUTHOR_USER))
        return true;
    if (!is_called && find_constant(out, module, name))
        return true;
    *out = (clbi_object){
        .type = CLBI_FUNCTION,
        .function = {clbi_function_find(module, author, name),
                     .is_in_place = clbi_name_is_in_place(name),
                     .has_prefix = module && module != CLBI_IN_TENSOR && module != CLBI_IN_PRIM}};
    return out->function.record != NULL;
}

clb_status clbi_refuse_unknown(clbi_module module, bool is_called, clbi_suggestion *near)
{
    const clbi_word name = near->wanted;
    const bool may_be_function = is_called || module;
    if (module == CLBI_IN_MATH || module == CLBI_IN_NUMPY)
        return CLBI_ILL_FORMED("%s.%.*s is not available; use PyTorch's function",
                               modules[module].folder, CLBI_SHOW(name));
    const bool is_class = module == CLBI_IN_NN && name.text[0] >= 'A' && name.text[0] <= 'Z';
    if (may_be_function && !clbi_module_is_pythons(module) && (is_class || clbi_pytorch_has(name)))
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "PyTorch's '%.*s' is not supported",
                         CLBI_SHOW(name));

    for (size_t i = 0; i < by_name.count && may_be_function; i++)
        if (clbi_function_find(module, CLBI_AUTHOR_USER, clbi_word_of(functions[i].name)))
            clbi_suggest(near, clbi_word_of(functions[i].name));
    for (size_t i = 0; !is_called && name.length > 2 && i < CLBI_COUNT(constants); i++)
        clbi_suggest(near, clbi_word_of(constants[i].word));
    for (int i = 0; !is_called && i < CLBI_DTYPE_COUNT; i++)
        clbi_suggest(near, clbi_word_of(clb_dtype_name((clb_dtype)i)));
    const char *hint = near->text;
    if (!may_be_function && !*hint)
        hint = "; it is neither a parameter, as in 'x, y -> x + y', nor a local";
    return CLBI_ILL_FORMED("unknown %s '%.*s'%s", is_called ? "function" : "name", CLBI_SHOW(name),
                           hint);
}

/* Building the table */

static clb_status add(clbi_function function)
{
    CLB_TRY(CLBI_RESERVE(functions, capacity, by_name.count + 1));
    if (function.module == CLBI_IN_BUILTIN &&
        clbi_word_among(clbi_word_of(function.name), "add sub mul div floor_divide"))
        function.traits |= CLBI_TAKES_NUMBERS;
    functions[by_name.count] = function;
    return clbi_hash_index_add(&by_name, hash_of(clbi_word_of(function.name)));
}

static clb_status add_table(const clbi_function *rows)
{
    for (const clbi_function *heading = rows; rows->name; rows++) {
        heading = rows->body ? heading : rows;
        clbi_function function = *rows;
        function.module = heading->module;
        function.traits = heading->traits;
        CLB_TRY(rows->body ? add(function) : CLB_OK);
    }
    return CLB_OK;
}

static clb_status add_op(clbi_op op)
{
    const clbi_op_info *info = clbi_op_get(op);
    char text[128] = "";
    for (int i = 0; i < clbi_op_arity(op); i++)
        (void)snprintf(strchr(text, '\0'), sizeof text - strlen(text), "%s%s%s", i ? ", " : "",
                       info->parameters[i], i < info->required ? "" : "=...");
    clbi_function function =
        CLBI_BUILTIN(info->name, clbi_call_op, op, NULL, "An element-wise op.");
    CLB_TRY(clbi_word_copy(&function.parameters, &arena, clbi_word_of(text)));
    function.module = op < CLBI_OP_PUBLIC_COUNT ? CLBI_IN_BUILTIN : CLBI_IN_PRIM;
    function.traits = CLBI_GIVES_ONE;
    return add(function);
}

/* A file's names are found without parsing it: they are the defs and assignments at column 0. */
static clb_status add_file(size_t file)
{
    const char *path = clbi_library_files[file].path;
    clbi_module module = CLBI_IN_PYTHON;
    while (module < CLBI_IN_PRIM &&
           !clbi_word_is((clbi_word){path, (int)strcspn(path, "/")}, modules[module].folder))
        module++;
    for (const char *line = clbi_library_files[file].text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        const bool is_def = strncmp(line, "def ", 4) == 0;
        const char *start = is_def ? line + 4 : line;
        const clbi_word name = {start, (int)clbi_identifier_length(start)};
        const char *rest = start + name.length;
        if (name.length == 0 || (!is_def && strncmp(rest, " = ", 3) != 0))
            continue;
        clbi_function function = {.module = *start == '_' ? CLBI_IN_PRIM : module, .file = file};
        CLB_TRY(clbi_word_copy(&function.name, &arena, name));
        if (!is_def)
            CLB_TRY(clbi_word_copy(&function.alias, &arena,
                                   (clbi_word){rest + 3, (int)strcspn(rest + 3, " \r\n")}));
        CLB_TRY(add(function));
    }
    return CLB_OK;
}

static clb_status build(void)
{
    clbi_arena_destroy(&arena); /* of an attempt that ran out of memory */
    clbi_hash_index_destroy(&by_name);
    by_name = (clbi_hash_index){0};
    CLB_TRY(CLBI_TAKE(files, &arena, clbi_library_count));
    for (size_t i = 0; i < CLBI_COUNT(tables); i++)
        CLB_TRY(add_table(tables[i]));
    for (clbi_op op = 0; op < CLBI_OP_COUNT; op++)
        if (!find_in(CLBI_IN_PRIM, clbi_word_of(clbi_op_get(op)->name)))
            CLB_TRY(add_op(op));
    for (int i = 0; i < CLBI_DTYPE_COUNT; i++)
        CLB_TRY(add((clbi_function){clb_dtype_name((clb_dtype)i), clbi_call_cast, i, "input",
                                    "A cast to the dtype of this name.", .module = CLBI_IN_BUILTIN,
                                    .traits = CLBI_GIVES_ONE}));
    for (size_t i = 0; i < CLBI_COUNT(aliases); i++)
        CLB_TRY(
            add((clbi_function){aliases[i][0], .module = CLBI_IN_BUILTIN, .alias = aliases[i][1]}));
    for (size_t i = 0; i < clbi_library_count; i++)
        CLB_TRY(add_file(i));
    atomic_store(&is_open, true);
    return CLB_OK;
}

clb_status clbi_vocabulary_open(void)
{
    if (atomic_load(&is_open))
        return CLB_OK;
    clbi_lock_acquire(&lock);
    const clb_status status = atomic_load(&is_open) ? CLB_OK : build();
    clbi_lock_release(&lock);
    return status;
}

/* Loading */

static clb_status load(clbi_function *function)
{
    static const clbi_object absent[CLBI_MAX_BUILTIN_PARAMETERS];
    const clbi_library_file *file = &clbi_library_files[function->file];
    clb_expr *own = NULL;
    clb_expr **text = function->body ? &own : &files[function->file];
    char signature[256];
    if (function->body)
        (void)snprintf(signature, sizeof signature, "def %s(%s): pass", function->name,
                       function->parameters);
    const clb_status status = *text ? CLB_OK
                                    : clbi_expr_read(text, function->body ? signature : file->text,
                                                     CLBI_AUTHOR_LIBRARY, 0, NULL);
    if (status == CLB_ERROR_SYNTAX)
        return CLBI_FAIL(status, "in the definition of %s, %s", function->name, clb_last_error());
    CLB_TRY(status);
    function->top.text = *text;
    CLBI_EACH_PART (def, (*text)->body)
        if (def->kind == CLBI_AST_DEF && clbi_word_is(def->word, function->name))
            function->closure = (clbi_closure){def, &function->top, function->body ? absent : NULL};
    return CLB_OK;
}

clb_status clbi_function_load(const clbi_function *function)
{
    clbi_lock_acquire(&lock);
    const clb_status status =
        function->closure.def ? CLB_OK : load(&functions[function - functions]);
    clbi_lock_release(&lock);
    return status;
}
