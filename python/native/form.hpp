/* The form of a call: all that its text depends on. Calls of one function that have the same form
 * differ only in their operands, so the text need not be spelled again. */
#ifndef CLB_PYTHON_FORM_HPP
#define CLB_PYTHON_FORM_HPP

#include "binding.hpp"

struct Form {
    nb::object key;     /* bytes, or None if an argument is of an unusual kind */
    nb::tuple operands; /* the tensors, and the numbers outside lists */
    bool has_tensor;
};

Form form_of(const nb::tuple &args, const nb::dict &kwargs);

#endif
