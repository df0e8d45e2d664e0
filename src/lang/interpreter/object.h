/* The values of a running text, and the state of the run.
 *
 * The files of this folder, each of which calls only those below it:
 *
 *     definition.c   calling a def
 *     statement.c    statements
 *     expression.c   expressions and targets
 *     operators.c    arithmetic, comparison and truth
 *     iterator.c     going through items
 *     subscript.c    subscripts
 *     dict.c         dicts
 *     spelling.c     values as text
 *     selection.c    x[mask]
 *     complex.c      complex numbers
 *     handle.c       tensors, and what a write shows through their other names
 *     lengths.c      offsets and sizes that change from call to call
 *     numbers.c      calculations among plain numbers
 *     object.c       sequences, limits, and reading a value as what C needs
 */
#ifndef CLBI_LANG_INTERPRETER_OBJECT_H
#define CLBI_LANG_INTERPRETER_OBJECT_H

#include "graph/gradient.h"
#include "graph/value.h"
#include "lang/interpreter/guards.h"
#include "lang/syntax/expr.h"

#include <math.h>

typedef enum clbi_type {
    CLBI_ABSENT, /* a variable without a value, or an argument that was left out */
    CLBI_NONE,
    CLBI_NUMBER,
    CLBI_TENSOR,
    CLBI_SELECTION, /* x[mask]; see Note [Selections] */
    CLBI_STRING,
    CLBI_MESSAGE, /* a string that may differ from Python's; see Note [Messages] */
    CLBI_DTYPE,
    CLBI_DOTS,
    CLBI_TUPLE,
    CLBI_LIST,
    CLBI_SLICE,     /* a sequence of three */
    CLBI_DICT,      /* a sequence of each key and then its value */
    CLBI_DICT_VIEW, /* a `part` of the sequence of a dict */
    CLBI_ITERATOR,
    CLBI_MISSING, /* what was imported from a module that the language lacks */
    CLBI_MODULE,
    CLBI_FUNCTION, /* a built-in, or one of the library */
    CLBI_CLOSURE   /* a def of the user's */
} clbi_type;

enum { CLBI_KEYS, CLBI_VALUES, CLBI_ITEMS };

/* A function of the language, and the way in which the text named it. */
typedef struct clbi_callee {
    const struct clbi_function *record;
    bool is_in_place;     /* as add_ is */
    bool has_prefix;      /* as torch.add has */
    bool is_named_in_def; /* of the user's */
} clbi_callee;

typedef struct clbi_object {
    clbi_type type;
    bool is_python_type; /* of a dtype: it is int, float or bool, which can also be called */
    bool is_number;      /* of a tensor; see Note [Numbers from tensors] */
    uint8_t part;        /* of a dict's view: CLBI_KEYS, CLBI_VALUES or CLBI_ITEMS */
    union {
        struct {
            clbi_plain plain;
            int entry; /* in the guards if it can differ from call to call, or else CLBI_CONSTANT */
        };
        struct clbi_handle *tensor;
        struct {
            int whole, mask; /* nodes */
        } selection;
        clbi_word string;
        clb_dtype dtype;
        struct clbi_sequence *sequence;
        struct clbi_iterator *iterator;
        int module; /* a clbi_module, or 0 for all that the library can name without a prefix */
        clbi_callee function;
        const struct clbi_closure *closure;
    };
} clbi_object;

/* PyTorch's shapes are tuples here, and Python's ranges are lists. */
typedef enum clbi_subtype { CLBI_PLAIN_SEQUENCE, CLBI_SIZE_TUPLE, CLBI_RANGE_LIST } clbi_subtype;

typedef struct clbi_sequence {
    size_t count, capacity;
    clbi_object *items;
    const struct clbi_sequence *fields; /* the names of the items of a named tuple */
    clbi_subtype subtype;
    uint32_t nbuckets, *buckets; /* of a dict; see dict.c */
} clbi_sequence;

typedef struct clbi_argument {
    clbi_word keyword; /* empty for a positional argument; those come first */
    clbi_object value;
} clbi_argument;

typedef struct clbi_arguments {
    size_t count, capacity;
    clbi_argument *items;
} clbi_arguments;

/* The variables of the text, of one call of a def, or of a generator. */
typedef struct clbi_frame {
    const clb_expr *text;
    const clbi_scope *scope;
    clbi_object *variables;
    const struct clbi_frame *outer;
} clbi_frame;

typedef struct clbi_closure {
    const clbi_ast *def;
    const clbi_frame *outer;
    const clbi_object *defaults; /* by parameter; NULL if they are worked out at each call */
} clbi_closure;

typedef struct clbi_run clbi_run;

/* The meaning of the names that a text does not define itself. */
typedef struct clbi_dialect {
    /* A name without a prefix if `subject` is NULL, and else an attribute. One that is called is a
     * function; a method takes its subject as the first argument. */
    clb_status (*look_up)(clbi_object *out, clbi_run *run, const clbi_object *subject,
                          clbi_word name, bool is_called);
    clb_status (*call)(clbi_object *out, clbi_run *run, const clbi_object *function,
                       const clbi_arguments *arguments);
} clbi_dialect;

struct clbi_run {
    const clbi_dialect *dialect;
    clbi_lowering lowering;
    clbi_guards *guards; /* NULL in a derivative, where even numbers make nodes */
    clbi_arena arena;    /* holds the objects until the run ends */
    const clbi_frame *frame;
    clbi_derivative derivative; /* for a gradient that a user's text takes itself */
    size_t steps, operations, writes;
    int depth, calls;     /* the nodes and the calls that are open */
    bool stops_gradients; /* as under torch.no_grad(), in a run that is to be differentiated */
    bool has_located;     /* the error message has its line and column */
};

#define CLBI_ILL_FORMED(...) CLBI_FAIL(CLB_ERROR_SYNTAX, __VA_ARGS__)

/* Making objects */

static inline clbi_object clbi_number_object(clb_operand number)
{
    return (clbi_object){.type = number.kind == CLB_OPERAND_NONE ? CLBI_NONE : CLBI_NUMBER,
                         .plain = {.number = number},
                         .entry = CLBI_CONSTANT};
}

#define CLBI_INT(value) clbi_number_object(clb_operand_int((int64_t)(value)))
#define CLBI_BOOL(value) clbi_number_object(clb_operand_bool(value))
#define CLBI_NOTHING clbi_number_object(clb_operand_none())

static inline clbi_object clbi_string_object(clbi_word string)
{
    return (clbi_object){.type = CLBI_STRING, .string = string};
}

static inline clbi_object clbi_dtype_object(clb_dtype dtype)
{
    return (clbi_object){.type = CLBI_DTYPE, .dtype = dtype};
}

/* Makes a tuple, a list or a slice. With NULL `items`, the caller fills them in. */
clb_status clbi_sequence_make(clbi_object *out, clbi_run *run, clbi_type type, size_t count,
                              const clbi_object *items);
clb_status clbi_sequence_append(clbi_run *run, clbi_sequence *sequence, const clbi_object *item);
clb_status clbi_sequence_extend(clbi_run *run, clbi_sequence *sequence, const clbi_sequence *more);

/* Makes a string of `length` bytes, which the caller writes at *bytes. */
clb_status clbi_string_make(clbi_object *out, char **bytes, clbi_run *run, size_t length);

clb_status clbi_dims_object(clbi_object *out, clbi_run *run, clbi_dims dims);

/* Reading objects */

static inline bool clbi_is_given(const clbi_object *object)
{
    return object->type != CLBI_ABSENT && object->type != CLBI_NONE;
}

static inline bool clbi_is_sequence(const clbi_object *object)
{
    return object->type == CLBI_TUPLE || object->type == CLBI_LIST;
}

/* A tensor that does not stand for a number. */
static inline bool clbi_is_true_tensor(const clbi_object *object)
{
    return object->type == CLBI_TENSOR && !object->is_number;
}

static inline bool clbi_is_text(const clbi_object *object)
{
    return object->type == CLBI_STRING || object->type == CLBI_MESSAGE;
}

static inline bool clbi_is_bool(const clbi_object *object)
{
    return object->type == CLBI_NUMBER && object->plain.number.kind == CLB_OPERAND_BOOL;
}

static inline bool clbi_is_nan(const clbi_object *object)
{
    return object->type == CLBI_NUMBER && isnan(clbi_number_to_double(object->plain.number));
}

/* A bool is no integer here. */
static inline bool clbi_is_integer(const clbi_object *object)
{
    return object->type == CLBI_NUMBER && !clbi_is_bool(object) &&
           (object->plain.number.kind != CLB_OPERAND_FLOAT || object->plain.wide);
}

static inline bool clbi_is_string(const clbi_object *object, const char *text)
{
    return object->type == CLBI_STRING && clbi_word_is(object->string, text);
}

/* These two treat any object that is no sequence as a sequence of one. */
static inline size_t clbi_count_of(const clbi_object *object)
{
    return clbi_is_sequence(object) ? object->sequence->count : 1;
}

static inline const clbi_object *clbi_item_of(const clbi_object *object, size_t index)
{
    return clbi_is_sequence(object) ? &object->sequence->items[index] : object;
}

/* What an object is, for messages: "a tensor". */
const char *clbi_describe(const clbi_object *object);

static inline clb_status clbi_refuse_selection(void)
{
    return CLBI_FAIL(
        CLB_ERROR_UNSUPPORTED,
        "the shape of x[mask] depends on the mask's values; write torch.where(mask, x, "
        "0), or x = torch.where(mask, new, x) to change the elements that it picks");
}

/* Refuses an object, saying that `expected` should have come. */
#define CLBI_MISMATCH(object, expected)                                                            \
    ((object)->type == CLBI_SELECTION                                                              \
         ? clbi_refuse_selection()                                                                 \
         : CLBI_ILL_FORMED("expected %s, not %s", expected, clbi_describe(object)))

/* The exact value of a number, on which the program then relies. */
clb_operand clbi_pin(const clbi_run *run, const clbi_object *number);

/* The same for only its class, which is all that truth and typing ask. Any object may come. */
void clbi_rely_on_class(const clbi_run *run, const clbi_object *object);

/* Python's `is`. */
bool clbi_are_one_object(const clbi_run *run, const clbi_object *a, const clbi_object *b);

/* An integer beyond int64 becomes the nearest one, which is just as much out of range. */
clb_status clbi_read_integer(int64_t *value, const clbi_run *run, const clbi_object *object);

/* Leaves *flag alone if the argument is absent. */
clb_status clbi_read_flag(bool *flag, const clbi_object *object);
clb_status clbi_read_dtype(clb_dtype *dtype, const clbi_object *object);
clb_status clbi_read_dim_name(clbi_name *name, const clbi_object *object);

/* An integer, or the name of one of the shape's dimensions. */
clb_status clbi_read_dim(int64_t *dim, const clbi_run *run, const clbi_object *object,
                         const clbi_shape *shape);

typedef struct clbi_integers {
    size_t count;
    int64_t items[CLBI_MAX_RANK];
} clbi_integers;

/* One integer or a sequence of them. With a shape, they may also be the names of its dimensions. */
clb_status clbi_read_integers(clbi_integers *list, const clbi_run *run, const clbi_object *object,
                              const clbi_shape *shape);

/* The same as a set, which has every dimension if the object is not given. */
clb_status clbi_read_dims(clbi_dims *dims, const clbi_run *run, const clbi_object *object,
                          const clbi_shape *shape);

/* A dtype by any of its names in PyTorch. */
bool clbi_dtype_find(clb_dtype *dtype, clbi_word name);

/* The run */

static inline bool clbi_in_users_text(const clbi_run *run)
{
    return run->frame && run->frame->text->author == CLBI_AUTHOR_USER;
}

static inline bool clbi_in_users_def(const clbi_run *run)
{
    return clbi_in_users_text(run) && run->frame->scope->is_in_def;
}

/* Counts work toward CLBI_MAX_STEPS, so that no text runs for ever. */
clb_status clbi_spend(clbi_run *run, size_t steps);

/* Goes one level into a node or a nested value. The caller lowers `depth` afterwards. */
clb_status clbi_enter(clbi_run *run);

/* Calls a function as the library would, which can also name those that start with _. */
clb_status clbi_call_private(clbi_object *out, clbi_run *run, const char *name, size_t count,
                             const clbi_object *values);

/* Returns `status`. The first call in the user's text to see a failure adds its line and column to
 * the message. */
clb_status clbi_blame(clbi_run *run, const char *at, clb_status status);

#endif
