/* The way of an eager op on "clb". Python plans each kind of call once; a repeated one is looked up
 * and run here. */
#include "torch_abi.hpp"

#include <algorithm>
#include <unordered_map>

namespace torch_abi
{
namespace
{

/* One call's arguments, taken apart. */
class Call
{
public:
    explicit Call(bool sees_signs) : sees_signs_(sees_signs)
    {
        key_.reserve(256);
        operands_.reserve(8);
        note(current_device);
        note(functions.default_dtype());
    }

    /* All that a plan may depend on. */
    const std::string &key() const
    {
        return key_;
    }

    /* The tensors and the numbers that are computed with, in their order. */
    const std::vector<nb::handle> &operands() const
    {
        return operands_;
    }

    void add_keyword(nb::handle name)
    {
        key_.append(nb::borrow<nb::str>(name).c_str()).push_back('\0');
    }

    void add(nb::handle value, bool is_number)
    {
        PyObject *const object = value.ptr();
        note(Py_TYPE(object));
        if (is_tensor(value)) {
            add_tensor(value);
        } else if (PyFloat_CheckExact(object)) {
            is_number ? operands_.push_back(value) : note(PyFloat_AsDouble(object));
        } else if (PyLong_CheckExact(object)) {
            add_integer(value, is_number);
        } else if (PyList_Check(object) || PyTuple_Check(object)) {
            for (const nb::handle item : value)
                add(item, false);
            note(nullptr);
        } else if (value.is_none() || PyBool_Check(object)) {
            note(object);
        } else {
            add_text(value);
        }
    }

private:
    template <class T> void note(const T &value, int64_t count = 1)
    {
        key_.append(reinterpret_cast<const char *>(&value), static_cast<size_t>(count) * sizeof(T));
    }

    void add_text(nb::handle value)
    {
        key_.append(nb::repr(value).c_str()).push_back('\0');
    }

    /* Of a number, a plan depends only on which dtypes hold it. */
    void add_integer(nb::handle value, bool is_number)
    {
        int is_large = 0;
        const long long n = PyLong_AsLongLongAndOverflow(value.ptr(), &is_large);
        note(is_number ? __builtin_clrsbll(n) * 2 + (n < 0) : n);
        if (is_large)
            add_text(value);
        if (is_number)
            operands_.push_back(value);
    }

    void add_tensor(nb::handle tensor)
    {
        const Description t = describe(tensor);
        operands_.push_back(tensor);
        note(t.storage->pointer.device);
        note(t.dtype);
        note(t.ndim);
        if (t.ndim) {
            note(*t.shape, t.ndim);
            note(*t.strides, t.ndim);
        }
        if (sees_signs_) {
            note(tensor.attr("is_conj")().ptr());
            note(tensor.attr("is_neg")().ptr());
        }
    }

    std::string key_;
    std::vector<nb::handle> operands_;
    bool sees_signs_;
};

/* A planned call. _core.pyi describes its parts. */
class Program
{
public:
    Program(nb::object expression, nb::object anchor, std::vector<size_t> written,
            std::vector<size_t> targets, nb::tuple likes, nb::object returned, int device)
        : expression_(std::move(expression)), anchor_(std::move(anchor)),
          returned_(std::move(returned)), likes_(std::move(likes)), written_(std::move(written)),
          targets_(std::move(targets)), device_(device),
          text_(expression_.is_none() ? nullptr : parsed_text(expression_))
    {
        for (const nb::handle like : likes_)
            results_.push_back(describe(like));
    }

    nb::object run(const Call &call) const
    {
        std::vector<clb::Tensor> buffers = text_ ? evaluate(call) : std::vector<clb::Tensor>();
        buffers.resize(results_.size());
        return pack(returned_, call, buffers);
    }

private:
    std::vector<clb::Tensor> evaluate(const Call &call) const
    {
        const size_t count = call.operands().size();
        std::vector<clb::Tensor> views(count);
        std::vector<clb_operand> operands(count + 1);
        read_operand(operands[count], anchor_);
        for (size_t i = 0; i < count; i++) {
            if (is_tensor(call.operands()[i])) {
                views[i] = view_of(describe(call.operands()[i]));
                operands[i] = clb_operand_tensor(views[i].get());
            } else {
                read_operand(operands[i], call.operands()[i]);
            }
        }
        for (const size_t i : written_)
            operands.at(i).kind = CLB_OPERAND_INOUT;
        std::vector<clb_tensor *> outs(results_.size());
        for (const size_t i : targets_)
            outs.push_back(views.at(i).get());
        if (targets_.empty())
            ::run(clb_expr_eval, outs.size(), outs.data(), text_, count + 1, operands.data());
        else
            ::run(clb_expr_eval_into, outs.size(), outs.data(), text_, count + 1, operands.data());
        views.resize(results_.size());
        std::transform(outs.begin(), outs.begin() + static_cast<ptrdiff_t>(views.size()),
                       views.begin(), clb::Tensor::adopt);
        return views;
    }

    nb::object pack(nb::handle form, const Call &call, std::vector<clb::Tensor> &buffers) const
    {
        if (form.is_none())
            return nb::none();
        if (PyLong_CheckExact(form.ptr())) {
            const auto i = nb::cast<size_t>(form);
            if (!targets_.empty())
                return nb::borrow(call.operands().at(targets_.at(i)));
            return new_tensor(results_.at(i), device_, std::move(buffers.at(i)));
        }
        nb::list items;
        for (const nb::handle item : form)
            items.append(pack(item, call, buffers));
        return nb::tuple(items);
    }

    nb::object expression_, anchor_, returned_;
    nb::tuple likes_;
    std::vector<size_t> written_, targets_;
    std::vector<Description> results_;
    int device_;
    const clb_expr *text_;
};

/* One op's plans. */
class Kernel
{
public:
    Kernel(nb::callable planner, nb::set numbers, bool sees_signs)
        : planner_(std::move(planner)), numbers_(std::move(numbers)), sees_signs_(sees_signs)
    {
        for (const nb::handle place : numbers_)
            if (PyLong_CheckExact(place.ptr()))
                number_positions_ |= uint64_t{1} << nb::cast<size_t>(place) % 64;
    }

    nb::object call(const nb::args &args, const nb::kwargs &kwargs)
    {
        Call call(sees_signs_);
        uint64_t positions = number_positions_;
        for (const nb::handle value : args) {
            call.add(value, positions & 1);
            positions >>= 1;
        }
        for (const auto [name, value] : kwargs) {
            call.add_keyword(name);
            call.add(value, numbers_.contains(name));
        }
        const auto found = plans_.find(call.key());
        const bool is_new = found == plans_.end();
        const nb::object plan = is_new ? planner_(args, kwargs) : found->second;
        nb::object result = nb::isinstance<Program>(plan) ? nb::inst_ptr<Program>(plan)->run(call)
                                                          : plan(*args, **kwargs);
        if (is_new) /* only now, since a call that fails is no guide to others of its kind */
            keep(call.key(), plan);
        return result;
    }

private:
    static constexpr size_t MOST_PLANS = 4096;

    void keep(const std::string &key, const nb::object &plan)
    {
        if (plans_.size() >= MOST_PLANS)
            std::exchange(plans_, {}); /* dropping a plan may let another thread in */
        plans_.emplace(key, plan);
    }

    nb::callable planner_;
    nb::set numbers_;
    uint64_t number_positions_ = 0;
    bool sees_signs_;
    std::unordered_map<std::string, nb::object> plans_;
};

} // namespace

void bind_kernels(nb::module_ &module)
{
    using Positions = std::vector<size_t>;
    nb::class_<Program>(module, "Program")
        .def(nb::init<nb::object, nb::object, Positions, Positions, nb::tuple, nb::object, int>(),
             nb::arg("expression").none(), nb::arg("anchor"), nb::arg("written"),
             nb::arg("targets"), nb::arg("likes"), nb::arg("returned").none(), nb::arg("device"));
    nb::class_<Kernel>(module, "Kernel")
        .def(nb::init<nb::callable, nb::set, bool>())
        .def("__call__", &Kernel::call);
}

} // namespace torch_abi
