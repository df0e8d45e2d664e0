/* Expressions: running them on Python's objects. Every operator and function comes through here. */
#include "form.hpp"

#include <algorithm>
#include <clbroadcast/detail/bindings.h>

/* It also keeps what complex operands borrow. */
struct Operands : std::vector<clb_operand> {
    using std::vector<clb_operand>::vector;
    std::vector<double> parts;
};

using Positions = std::vector<size_t>;

bool read_operand(clb_operand &operand, nb::handle value)
{
    auto *const tensor_type = reinterpret_cast<PyTypeObject *>(tensor_class.ptr());
    int64_t integer = 0;
    uint64_t large = 0;
    if (PyObject_TypeCheck(value.ptr(), tensor_type) && nb::inst_ready(value))
        operand = clb_operand_tensor(nb::inst_ptr<Tensor>(value)->get());
    else if (PyFloat_CheckExact(value.ptr()))
        operand = clb_operand_float(PyFloat_AsDouble(value.ptr()));
    else if (PyBool_Check(value.ptr()))
        operand = clb_operand_bool(value.ptr() == Py_True);
    else if (PyLong_CheckExact(value.ptr()) && nb::try_cast(value, integer))
        operand = clb_operand_int(integer);
    else if (PyLong_CheckExact(value.ptr()) && nb::try_cast(value, large))
        operand = clb_operand_uint(large);
    else
        return false;
    return true;
}

/* The operands borrow from the tuple, which no other thread can change. Those at the positions
 * `written` are tensors that the text may write. */
static Operands read_operands(const nb::tuple &values, const Positions &written = {},
                              bool takes_none = false)
{
    Operands operands(values.size(), clb_operand_none());
    for (size_t i = 0; i < operands.size(); i++) {
        if ((takes_none && values[i].is_none()) || read_operand(operands[i], values[i]))
            continue;
        if (!PyComplex_CheckExact(values[i].ptr()))
            throw clb::Error(CLB_ERROR_DTYPE,
                             "an operand must be a tensor or a number of at most 64 bits, not " +
                                 std::string(nb::type_name(values[i].type()).c_str()));
        operands.parts.resize(2 * operands.size());
        operands.parts[2 * i] = PyComplex_RealAsDouble(values[i].ptr());
        operands.parts[2 * i + 1] = PyComplex_ImagAsDouble(values[i].ptr());
        operands[i] = clb_operand_complex(&operands.parts[2 * i]);
    }
    for (const size_t i : written)
        if (operands.at(i).kind == CLB_OPERAND_TENSOR)
            operands[i].kind = CLB_OPERAND_INOUT;
    return operands;
}

/* Another library reads its array without asking us, so a write to one does not stay queued. */
static void finish_writes(const Operands &operands)
{
    for (const clb_operand &operand : operands)
        if (operand.kind == CLB_OPERAND_INOUT && clb_tensor_wraps_host(operand.as.tensor))
            run(clb_tensor_sync, operand.as.tensor);
}

static nb::list to_python(std::vector<clb::Tensor> tensors)
{
    nb::list list;
    for (clb::Tensor &tensor : tensors)
        list.append(to_python(std::move(tensor)));
    return list;
}

/* Takes over what a C call has put into an array. */
static nb::list adopt_all(const std::vector<clb_tensor *> &raw)
{
    std::vector<clb::Tensor> tensors;
    tensors.reserve(raw.size());
    for (clb_tensor *t : raw)
        tensors.push_back(clb::Tensor::adopt(t));
    return to_python(std::move(tensors));
}

/* A result that goes into another library's array counts as a read of the operands, which may
 * report an index error. It does not stay queued either. */
static clb_status write_results(size_t ndsts, clb_tensor *const *dsts, const clb_expr *expr,
                                size_t nargs, const clb_operand *args)
{
    const bool to_host = std::any_of(dsts, dsts + ndsts, clb_tensor_wraps_host);
    for (size_t i = 0; i < nargs && to_host; i++)
        if (clb_operand_is_tensor(args[i]) && !clb_tensor_wraps_host(args[i].as.tensor))
            CLB_TRY(clb_tensor_sync(args[i].as.tensor));
    CLB_TRY(clb_expr_eval_into(ndsts, dsts, expr, nargs, args));
    clb_status status = CLB_OK;
    for (size_t i = 0; i < ndsts; i++) {
        const clb_status own = clb_tensor_wraps_host(dsts[i]) ? clb_tensor_sync(dsts[i]) : CLB_OK;
        status = own == CLB_OK ? status : own;
    }
    return status;
}

/* A result that is one of the operands is the same Python object, as in PyTorch. */
static nb::object adopt(clb_tensor *result, const nb::tuple &values, const clb_operand *operands)
{
    clb::Tensor tensor = clb::Tensor::adopt(result);
    for (size_t i = 0; i < values.size(); i++)
        if (clb_operand_is_tensor(operands[i]) && operands[i].as.tensor == result)
            return nb::borrow(values[i]);
    return to_python(std::move(tensor));
}

static clb_tensor *target_of(nb::handle target)
{
    if (!nb::isinstance<Tensor>(target))
        throw clb::Error(CLB_ERROR_DTYPE,
                         "only a tensor can be written to; pass clb.from_dlpack(array)");
    return nb::cast<const Tensor &>(target).get();
}

class Expression
{
public:
    Expression(const std::string &source, const std::vector<std::string> &names, bool by_value)
    {
        if (source.find('\0') != std::string::npos)
            throw clb::Error(CLB_ERROR_SYNTAX, "the text holds a NUL character");
        std::vector<const char *> pointers;
        pointers.reserve(names.size());
        for (const std::string &name : names)
            pointers.push_back(name.c_str());
        run(by_value ? clb_expr_parse_by_value : clb_expr_parse_with, &expr_, source.c_str(),
            pointers.size(), pointers.data());
    }
    Expression(const Expression &) = delete;
    ~Expression()
    {
        clb_expr_release(expr_);
    }

    const clb_expr *get() const
    {
        return expr_;
    }

    std::vector<std::string> parameters() const
    {
        std::vector<std::string> names(clb_expr_parameter_count(expr_));
        for (size_t i = 0; i < names.size(); i++)
            names[i] = clb_expr_parameter_name(expr_, i);
        return names;
    }

    nb::list evaluate(const nb::tuple &values, const Positions &written)
    {
        const Operands operands = read_operands(values, written);
        nb::list list = adopt_all(results(clb_expr_eval, operands));
        finish_writes(operands);
        return list;
    }
    nb::list infer(const nb::tuple &values, const Positions &written)
    {
        return adopt_all(results(clb_expr_infer, read_operands(values, written)));
    }

    nb::list call(const nb::tuple &values, const Positions &written)
    {
        const Operands operands = read_operands(values, written);
        nb::list list;
        for (clb_tensor *result : results(clb_expr_call, operands))
            list.append(adopt(result, values, operands.data()));
        return list;
    }

    nb::tuple infer_call(const nb::tuple &values)
    {
        const auto written = std::make_unique<bool[]>(values.size());
        const auto function = [&](size_t nouts, clb_tensor **outs, auto... rest) {
            return clb_expr_infer_call(nouts, outs, written.get(), rest...);
        };
        const std::vector<clb_tensor *> outs = results(function, read_operands(values));
        return nb::make_tuple(adopt_all(outs),
                              std::vector<bool>(written.get(), written.get() + values.size()));
    }

    /* A call of an operator or function. It gives what `pack` makes of a list of the results, but
     * without `pack` a lone result. With a `destination`, it writes the result there and gives
     * that. */
    nb::object apply(const nb::tuple &values, nb::handle pack, nb::handle destination)
    {
        const Operands operands = read_operands(values);
        if (!destination.is_none()) {
            clb_tensor *target = target_of(destination);
            run(write_results, size_t{1}, &target, expr_, operands.size(), operands.data());
            return nb::borrow(destination);
        }
        const std::vector<clb_tensor *> outs = results(clb_expr_call, operands);
        if (outs.size() == 1 && pack.is_none())
            return adopt(outs[0], values, operands.data());
        nb::list list;
        for (clb_tensor *result : outs)
            list.append(adopt(result, values, operands.data()));
        return pack.is_none() ? nb::tuple(list) : pack(list);
    }

    void evaluate_into(const nb::tuple &targets, const nb::tuple &values,
                       const Positions &written) const
    {
        const Operands operands = read_operands(values, written);
        std::vector<clb_tensor *> dsts;
        for (const nb::handle target : targets)
            dsts.push_back(target_of(target));
        run(write_results, dsts.size(), dsts.data(), expr_, operands.size(), operands.data());
        finish_writes(operands);
    }

    /* The results if they are wanted, and then the gradients. */
    nb::list differentiate(const Positions &wrt, const nb::tuple &values, const nb::tuple &weights,
                           bool with_results, const Positions &written) const
    {
        const Operands operands = read_operands(values, written);
        const Operands upstream = read_operands(weights, {}, true);
        const size_t nouts = with_results ? upstream.size() : 0;
        std::vector<clb_tensor *> all(nouts + wrt.size());
        if (with_results)
            run(clb_expr_eval_vjp, nouts, all.data(), wrt.size(), all.data() + nouts, expr_,
                wrt.data(), operands.size(), operands.data(), upstream.size(), upstream.data());
        else
            run(clb_expr_vjp, wrt.size(), all.data(), expr_, wrt.data(), operands.size(),
                operands.data(), upstream.size(), upstream.data());
        nb::list list = adopt_all(all);
        finish_writes(operands);
        return list;
    }

    std::string explain(const nb::tuple &values, const Positions &written) const
    {
        const Operands operands = read_operands(values, written);
        char *text = nullptr;
        run(clb_expr_explain, &text, expr_, operands.size(), operands.data(), CLB_EXPLAIN_PLAN);
        return clb::detail::take_text(text);
    }

private:
    /* Counting the results runs the text, so the last count is tried first. */
    template <class Function>
    std::vector<clb_tensor *> results(Function function, const Operands &operands)
    {
        std::vector<clb_tensor *> outs(last_count_);
        const clb_status status = without_gil([&] {
            return function(outs.size(), outs.data(), expr_, operands.size(), operands.data());
        });
        if (status != CLB_ERROR_ARGUMENT) {
            clb::check(status);
            return outs;
        }
        size_t count = 0;
        run(clb_expr_count_results, &count, expr_, operands.size(), operands.data());
        outs.resize(count);
        run(function, count, outs.data(), expr_, operands.size(), operands.data());
        last_count_ = count;
        return outs;
    }

    clb_expr *expr_ = nullptr;
    size_t last_count_ = 1;
};

const clb_expr *parsed_text(nb::handle expression)
{
    return nb::cast<const Expression &>(expression).get();
}

/* Applies the expression that `known` has for a call's form. It gives None if there is none, or if
 * no operand says where to run. */
static nb::object repeat(const nb::dict &known, const nb::tuple &args, const nb::dict &kwargs,
                         nb::handle pack, bool in_place)
{
    const Form form = form_of(args, kwargs);
    const nb::object found = nb::borrow(PyDict_GetItem(known.ptr(), form.key.ptr()));
    if (!found || !form.has_tensor)
        return nb::none();
    const nb::object destination = in_place ? nb::borrow(args[0]) : nb::none();
    return nb::cast<Expression &>(found).apply(form.operands, pack, destination);
}

void bind_expressions(nb::module_ &module)
{
    module.def("form_of", [](const nb::tuple &args, const nb::dict &kwargs) {
        const Form form = form_of(args, kwargs);
        return nb::make_tuple(form.key, form.operands, form.has_tensor);
    });
    const nb::arg any;
    const auto written = nb::arg() = Positions();
    module.def("repeat", repeat, any, any, any, nb::arg().none(), any);
    nb::class_<Expression>(module, "Expression")
        .def(nb::init<const std::string &, const std::vector<std::string> &, bool>(), any, any,
             nb::arg() = false)
        .def("parameters", &Expression::parameters)
        .def("evaluate", &Expression::evaluate, any, written)
        .def("call", &Expression::call, any, written)
        .def("infer_call", &Expression::infer_call)
        .def("apply", &Expression::apply, any, nb::arg().none(), nb::arg().none())
        .def("evaluate_into", &Expression::evaluate_into, any, any, written)
        .def("infer", &Expression::infer, any, written)
        .def("differentiate", &Expression::differentiate, any, any, any, any, written)
        .def("explain", &Expression::explain, any, written);
}
