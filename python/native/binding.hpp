/* What the parts of the extension share. The extension only carries calls to the C API; all that
 * makes them look like PyTorch is in Python. _core.pyi describes it. */
#ifndef CLB_PYTHON_BINDING_HPP
#define CLB_PYTHON_BINDING_HPP

#include <clbroadcast/clbroadcast.hpp>

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <thread>
#include <utility>

namespace nb = nanobind;

using Integers = std::vector<int64_t>;

/* Before 3.14, a Python that is exiting ends a daemon thread that asks for the GIL by unwinding it,
 * which aborts in a destructor. Here the thread sleeps on instead, as later versions have it. */
class ReleasedGil
{
public:
    ReleasedGil() = default;
    ReleasedGil(const ReleasedGil &) = delete;
    ~ReleasedGil()
    {
        try {
            PyEval_RestoreThread(state_);
        } catch (...) {
            for (;;)
                std::this_thread::sleep_for(std::chrono::hours(1));
        }
    }

private:
    PyThreadState *state_ = PyEval_SaveThread();
};

/* Runs a call that may wait for the device, for a compiler or for a context's lock. */
template <class Call> auto without_gil(Call call)
{
    const ReleasedGil released;
    return call();
}

/* The same for a C function, whose failure becomes an exception. */
template <class Function, class... Args> void run(Function function, Args... args)
{
    clb::check(without_gil([&] { return function(args...); }));
}

/* A handle inside a Python object. Dropping the last reference to one may wait too. */
template <class Handle> class Owner
{
public:
    explicit Owner(Handle owned) : handle_(std::move(owned))
    {
    }
    Owner(Owner &&) noexcept = default;
    ~Owner()
    {
        if (get())
            without_gil([this] { const Handle dropped = std::move(handle_); });
    }
    auto get() const
    {
        return handle_.get();
    }
    void replace(Handle other)
    {
        const Owner dropped(std::exchange(handle_, std::move(other)));
    }
    const Handle *operator->() const
    {
        return &handle_;
    }

private:
    Handle handle_;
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

/* False for anything but a tensor, and a bool, int or float that the library can hold. */
bool read_operand(clb_operand &operand, nb::handle value);

/* That of a Python Expression, which it borrows from. */
const clb_expr *parsed_text(nb::handle expression);

void bind_torch(nb::module_ &module);
void bind_tensors(nb::module_ &module);
void bind_expressions(nb::module_ &module);
void bind_exchange(nb::module_ &module);
void bind_models(nb::module_ &module);

#endif
