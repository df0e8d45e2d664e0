/* The table of all functions, and the other words that a text can use without defining them. */
#include "lang/builtins/vocabulary.h"

#include "base/lock.h"
#include "base/memory.h"
#include "lang/builtins/tables.h"
#include "lang/library/files.h"

#include <math.h>
#include <stdlib.h>

// clang-format off
static const struct {
    const char *module;
    const clbi_builtin *rows;
    bool gives_one;
} tables[] = {
    {"builtin", clbi_elementwise_builtins, true}, {"builtin", clbi_reduction_builtins, true},
    {"builtin", clbi_view_builtins, true}, {"python", clbi_python_numbers, true},
    {"math", clbi_math_functions, true}, {"math", clbi_math_on_integers, false},
    {"python", clbi_python_sequences, false}, {CLBI_METHODS, clbi_tensor_methods, false},
    {"torch", clbi_torch_inquiries, false}, {"prim", clbi_primitives, false},
    {"python", clbi_python_iterators, false}, {"dict", clbi_dict_methods, false},
    {"list", clbi_list_methods, false}, {"str", clbi_string_methods, false},
};

/* Other spellings of the built-ins. */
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

/* Where a search goes, in order. One in any other module goes on among the built-ins. */
static const char *const searches[][7] = {
    {"(user)", "python", "torch", "builtin", "functional", "special"},
    {"(library)", "python", "private", "torch", "builtin", "functional", "special"},
    {"(engine)", "python", "prim", "builtin", "torch", "functional", "special"},
    {CLBI_METHODS, CLBI_METHODS, "torch", "builtin"},
    {"nn", "functional", "builtin"},
    {"math", "math"}, {"list", "list"}, {"str", "str"}, {"private", "private"},
    {"dict", "dict"}, {"numpy", "numpy"}, {"functools", "functools"}, {"itertools", "itertools"},
};

/* The modules that need no import, by the names that a text gives them. */
static const char *const modules[][2] = {
    {"torch", "torch"}, {"clbroadcast", "torch"},
    {"F", "functional"}, {"math", "math"}, {"np", "numpy"}, {"numpy", "numpy"},
    {"functools", "functools"}, {"itertools", "itertools"},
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

/* These are kept for the life of the process. The lock guards building the table, and parsing. */
static clbi_lock lock = CLBI_LOCK_INIT;
static atomic_bool is_open;
static clbi_function *functions;
static size_t nfunctions, capacity;
static struct library_file {
    char module[32];
    clb_expr *text;
} * files;

/* Building the table */

static clb_status add(clbi_function function)
{
    CLB_TRY(CLBI_RESERVE(functions, capacity, nfunctions + 1));
    functions[nfunctions++] = function;
    return CLB_OK;
}

static clb_status add_builtin(const char *module, clbi_builtin builtin, bool gives_one)
{
    return add((clbi_function){.module = module,
                               .name = clbi_word_of(builtin.name),
                               .builtin = builtin,
                               .gives_one = gives_one});
}

static const clbi_function *find_added(const char *name)
{
    for (size_t i = 0; i < nfunctions; i++)
        if (clbi_word_is(functions[i].name, name) && strcmp(functions[i].module, "builtin") == 0)
            return &functions[i];
    return NULL;
}

static clb_status add_builtins(void)
{
    for (size_t i = 0; i < CLBI_COUNT(tables); i++)
        for (const clbi_builtin *row = tables[i].rows; row->name; row++)
            CLB_TRY(add_builtin(tables[i].module, *row, tables[i].gives_one));
    for (clbi_op op = 0; op < CLBI_OP_COUNT; op++) {
        const bool is_public = op < CLBI_OP_PUBLIC_COUNT;
        if (!find_added(clbi_op_get(op)->name))
            CLB_TRY(add_builtin(is_public ? "builtin" : "prim", clbi_builtin_of_op(op), is_public));
    }
    for (int i = 0; i < CLBI_DTYPE_COUNT; i++)
        CLB_TRY(add_builtin(
            "builtin", clbi_builtin_of_cast(clb_dtype_name((clb_dtype)i), (clb_dtype)i), true));
    for (size_t i = 0; i < CLBI_COUNT(aliases); i++) {
        clbi_function alias = *find_added(aliases[i][1]);
        alias.name = clbi_word_of(aliases[i][0]);
        CLB_TRY(add(alias));
    }
    return CLB_OK;
}

/* A file's names are found without parsing it: they are the defs and assignments at column 0. */
static clb_status add_file(size_t file)
{
    const char *path = clbi_library_files[file].path;
    const size_t length = strcspn(path, "/");
    memcpy(files[file].module, path,
           length < sizeof files->module ? length : sizeof files->module - 1);
    for (const char *line = clbi_library_files[file].text; *line;) {
        const bool is_def = strncmp(line, "def ", 4) == 0;
        const char *start = is_def ? line + 4 : line;
        const clbi_word name = {start, (int)clbi_identifier_length(start)};
        if (name.length > 0 && (is_def || strncmp(start + name.length, " = ", 3) == 0))
            CLB_TRY(add((clbi_function){.module = *start == '_' ? "private" : files[file].module,
                                        .name = name,
                                        .file = file}));
        line += strcspn(line, "\n");
        line += *line == '\n';
    }
    return CLB_OK;
}

static int order_names(clbi_word a, clbi_word b)
{
    const int order = memcmp(a.text, b.text, (size_t)(a.length < b.length ? a.length : b.length));
    return order ? order : a.length - b.length;
}

/* Within a module, the library's function comes before a built-in of its name, and so hides it. */
static int order_functions(const void *left, const void *right)
{
    const clbi_function *a = left;
    const clbi_function *b = right;
    int order = order_names(a->name, b->name);
    order = order ? order : strcmp(a->module, b->module);
    return order ? order : (a->builtin.body != NULL) - (b->builtin.body != NULL);
}

static clb_status build(void)
{
    nfunctions = 0;
    if (!files)
        files = clbi_alloc(clbi_library_count, sizeof *files);
    if (!files)
        return CLB_ERROR_NO_MEMORY;
    CLB_TRY(add_builtins());
    for (size_t i = 0; i < clbi_library_count; i++)
        CLB_TRY(add_file(i));
    qsort(functions, nfunctions, sizeof *functions, order_functions);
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

/* Finding a function */

const clbi_function *clbi_functions(size_t *count)
{
    *count = nfunctions;
    return functions;
}

const char *clbi_bare_module(clbi_author author)
{
    return searches[author][0];
}

/* The place of `other` in a search that starts in `module`, or -1 if it is not searched. */
static int rank_in_search(const char *module, const char *other)
{
    for (size_t i = 0; i < CLBI_COUNT(searches); i++) {
        if (strcmp(module, searches[i][0]) != 0)
            continue;
        for (int k = 1; k < (int)CLBI_COUNT(*searches) && searches[i][k]; k++)
            if (strcmp(other, searches[i][k]) == 0)
                return k;
        return -1;
    }
    return strcmp(other, module) == 0 ? 1 : strcmp(other, "builtin") == 0 ? 2 : -1;
}

static size_t first_named(clbi_word name)
{
    size_t low = 0;
    for (size_t high = nfunctions; low < high;) {
        const size_t middle = low + (high - low) / 2;
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the table is open
        if (order_names(functions[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#define EACH_NAMED(i, name)                                                                        \
    for (size_t i = first_named(name);                                                             \
         (i) < nfunctions && clbi_words_equal(functions[i].name, name); (i)++)

const clbi_function *clbi_function_find(const char *module, clbi_word name)
{
    const clbi_function *best = NULL;
    int best_rank = 0;
    EACH_NAMED (i, name) {
        const int rank = rank_in_search(module, functions[i].module);
        if (rank >= 0 && (!best || rank < best_rank)) {
            best = &functions[i];
            best_rank = rank;
        }
    }
    return best;
}

const clbi_function *clbi_function_find_callee(const char *module, clbi_word name)
{
    const clbi_function *found = clbi_function_find(module, name);
    if (found || !clbi_name_is_in_place(name))
        return found;
    return clbi_function_find(module, (clbi_word){name.text, name.length - 1});
}

/* Constants and modules */

static const char *find_module(const char *inside, clbi_author author, clbi_word name)
{
    const bool in_torch = inside && clbi_word_among(clbi_word_of(inside), "torch nn");
    if (clbi_word_is(name, "nn"))
        return "nn";
    if (clbi_word_is(name, "Tensor"))
        return CLBI_METHODS;
    for (size_t i = 0; !inside && i < CLBI_COUNT(modules); i++)
        if (clbi_word_is(name, modules[i][0]))
            return modules[i][1];
    if (!inside && author != CLBI_AUTHOR_USER && clbi_word_is(name, "prim"))
        return "prim";
    if (in_torch && clbi_word_is(name, "signal"))
        return "signal";
    if (inside && strcmp(inside, "signal") == 0 && clbi_word_is(name, "windows"))
        return "signal.windows";
    for (size_t i = 0; in_torch && i < clbi_library_count; i++)
        if (clbi_word_is(name, files[i].module) && !clbi_word_among(name, "tensor torch") &&
            !clbi_module_is_pythons(files[i].module))
            return files[i].module;
    return NULL;
}

static bool find_constant(clbi_object *out, const char *module, clbi_word name)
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

bool clbi_global_find(clbi_object *out, const char *module, clbi_author author, clbi_word name)
{
    *out = (clbi_object){.type = CLBI_MODULE, .path = {find_module(module, author, name), name}};
    if (out->path.module || find_constant(out, module, name))
        return true;
    const clbi_function *function =
        clbi_function_find_callee(module ? module : clbi_bare_module(author), name);
    if (function)
        *out = (clbi_object){.type = CLBI_FUNCTION,
                             .path = {module ? module : function->module, name}};
    return function != NULL;
}

/* The library's files */

static clb_status parse_file(size_t file)
{
    if (files[file].text)
        return CLB_OK;
    const clb_status status = clbi_expr_read(&files[file].text, clbi_library_files[file].text,
                                             CLBI_AUTHOR_LIBRARY, 0, NULL);
    if (status != CLB_ERROR_SYNTAX)
        return status;
    return CLBI_FAIL(status, "in the library's %s, %s", clbi_library_files[file].path,
                     clb_last_error());
}

/* The function that the right side of an alias names, or NULL. */
static const clbi_function *find_aliased(const clbi_function *alias, const clbi_ast *value)
{
    const clbi_ast *head = value->kind == CLBI_AST_CHAIN ? value->first : value;
    if (head->kind != CLBI_AST_NAME)
        return NULL;
    clbi_word name = head->word;
    if (head == value) {
        const clbi_function *sibling = clbi_function_find(files[alias->file].module, name);
        return sibling ? sibling : clbi_function_find(clbi_bare_module(CLBI_AUTHOR_LIBRARY), name);
    }
    const char *module = NULL;
    for (const clbi_ast *link = head->next; link; link = link->next) {
        module = find_module(module, CLBI_AUTHOR_LIBRARY, name);
        if (!module || link->kind != CLBI_AST_ATTRIBUTE)
            return NULL;
        name = link->word;
    }
    return module ? clbi_function_find(module, name) : NULL;
}

/* Finds the def of a function of the library or, if it is an alias, replaces the function. */
static clb_status resolve_once(const clbi_function **function)
{
    clbi_function *own = &functions[*function - functions];
    CLB_TRY(parse_file(own->file));
    own->text = files[own->file].text;
    CLBI_EACH_PART (statement, own->text->body) {
        const bool is_alias =
            statement->kind == CLBI_AST_ASSIGN && statement->last->kind == CLBI_AST_NAME;
        if (is_alias && clbi_words_equal(statement->last->word, own->name))
            *function = find_aliased(own, statement->first);
        if (statement->kind == CLBI_AST_DEF && clbi_words_equal(statement->word, own->name))
            own->def = statement;
    }
    return CLB_OK;
}

clb_status clbi_function_resolve(const clbi_function **function)
{
    enum { LONGEST_CHAIN = 8 };
    const clbi_function *first = *function;
    if (first->builtin.body)
        return CLB_OK;
    clb_status status = CLB_OK;
    clbi_lock_acquire(&lock);
    for (int hops = 0; status == CLB_OK && !(*function)->builtin.body && !(*function)->def;
         hops++) {
        status = resolve_once(function);
        if (status == CLB_OK && (!*function || hops == LONGEST_CHAIN))
            status = CLBI_ILL_FORMED("in the library's %s, '%.*s' names no function",
                                     clbi_library_files[first->file].path, CLBI_SHOW(first->name));
    }
    clbi_lock_release(&lock);
    return status;
}

/* What is not found */

clb_status clbi_refuse_unknown(const char *module, bool is_called, clbi_suggestion *near)
{
    const clbi_word name = near->wanted;
    const bool is_bare = module[0] == '(';
    if (clbi_word_among(clbi_word_of(module), "math numpy"))
        return CLBI_ILL_FORMED("%s.%.*s is not available; use PyTorch's function", module,
                               CLBI_SHOW(name));
    const bool is_class = strcmp(module, "nn") == 0 && name.text[0] >= 'A' && name.text[0] <= 'Z';
    if ((is_called || !is_bare) && !clbi_module_is_pythons(module) &&
        (is_class || clbi_pytorch_has(name)))
        return CLBI_FAIL(CLB_ERROR_UNSUPPORTED, "PyTorch's '%.*s' is not supported",
                         CLBI_SHOW(name));

    for (size_t i = 0; i < nfunctions && (is_called || !is_bare); i++)
        if (rank_in_search(module, functions[i].module) >= 0)
            clbi_suggest(near, functions[i].name);
    for (size_t i = 0; !is_called && name.length > 2 && i < CLBI_COUNT(constants); i++)
        clbi_suggest(near, clbi_word_of(constants[i].word));
    for (int i = 0; !is_called && i < CLBI_DTYPE_COUNT; i++)
        clbi_suggest(near, clbi_word_of(clb_dtype_name((clb_dtype)i)));
    const char *hint = near->text;
    if (!is_called && is_bare && !*hint)
        hint = "; it is neither a parameter, as in 'x, y -> x + y', nor a local";
    return CLBI_ILL_FORMED("unknown %s '%.*s'%s", is_called ? "function" : "name", CLBI_SHOW(name),
                           hint);
}
