/* What the parts of the extension share. The extension only carries calls to the C API; all that
 * makes them look like PyTorch is in Python. _core.pyi describes it. */
#ifndef CLB_PYTHON_BINDING_HPP
#define CLB_PYTHON_BINDING_HPP

#include <clbroadcast/clbroadcast.hpp>

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;

using Integers = std::vector<int64_t>;

/* Runs a call that may wait for the device, for a compiler or for a context's lock. */
template <class Call> auto without_gil(Call call)
{
    const nb::gil_scoped_release released;
    return call();
}

/* The same for a C function, whose failure becomes an exception. */
template <class Function, class... Args> void run(Function function, Args... args)
{
    clb::check(without_gil([&] { return function(args...); }));
}

/* A handle inside a Python object. Dropping the last reference to one may wait too. */
template <class Handle> struct Owner {
    Handle handle;

    explicit Owner(Handle owned) : handle(std::move(owned))
    {
    }
    Owner(Owner &&) noexcept = default;
    ~Owner()
    {
        if (get())
            without_gil([this] { const Handle dropped = std::move(handle); });
    }
    auto get() const
    {
        return handle.get();
    }
};
using Context = Owner<clb::Context>;
using Tensor = Owner<clb::Tensor>;

/* The Python class derived from Tensor, which every new tensor is an instance of. */
extern nb::handle tensor_class;

nb::object to_python(clb::Tensor tensor);

/* Calls a C function that makes a tensor. */
template <class Function, class... Args> nb::object make_tensor(Function function, Args... args)
{
    return to_python(without_gil([&] { return clb::Tensor::from(function, args...); }));
}

void bind_tensors(nb::module_ &module);
void bind_expressions(nb::module_ &module);
void bind_exchange(nb::module_ &module);

#endif
