/* Elements on their way in and out: host memory, OpenCL buffers, DLPack and files. Memory is named
 * by its address, and the Python side vouches for it. */
#include "binding.hpp"
#include "io/dlpack_abi.h"

#include <clbroadcast/dlpack.h>
#include <clbroadcast/files.h>
#include <clbroadcast/opencl.h>

static nb::object from_host(const Context &ctx, int dtype, const Integers &shape, uintptr_t address,
                            size_t nbytes)
{
    return make_tensor(clb_tensor_from_host, ctx.get(), static_cast<clb_dtype>(dtype), shape.size(),
                       shape.data(), reinterpret_cast<const void *>(address), nbytes);
}

static void to_host(const Tensor &t, uintptr_t address, size_t nbytes)
{
    run(clb_tensor_read, reinterpret_cast<void *>(address), nbytes, t.get());
}

static void write_from_host(const Tensor &t, uintptr_t address, size_t nbytes)
{
    run(clb_tensor_write, t.get(), reinterpret_cast<const void *>(address), nbytes);
}

static void drop_owner(void *owner)
{
    const PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF(static_cast<PyObject *>(owner));
    PyGILState_Release(state);
}

/* Calls a C function that wraps memory, and keeps `owner` alive until the library is done. */
template <class Function, class... Args>
static nb::object wrap(nb::object owner, bool read_only, Function function, Args... args)
{
    const clb_wrap_options options = {sizeof options, read_only, drop_owner, owner.ptr()};
    clb::Tensor t = without_gil([&] { return clb::Tensor::from(function, args..., &options); });
    owner.release();
    return to_python(std::move(t));
}

static nb::object wrap_host(const Context &ctx, int dtype, const Integers &shape,
                            const Integers &strides, uintptr_t address, bool read_only,
                            nb::object owner)
{
    return wrap(std::move(owner), read_only, clb_tensor_wrap_host, ctx.get(),
                static_cast<clb_dtype>(dtype), shape.size(), shape.data(), strides.data(),
                reinterpret_cast<void *>(address));
}

static nb::object wrap_buffer(const Context &ctx, int dtype, const Integers &shape,
                              const Integers &strides, uintptr_t buffer, int64_t offset,
                              nb::object owner)
{
    return wrap(std::move(owner), false, clb_opencl_wrap_buffer, ctx.get(),
                static_cast<clb_dtype>(dtype), shape.size(), shape.data(), strides.data(),
                reinterpret_cast<cl_mem>(buffer), offset);
}

static uintptr_t lend_buffer(const Tensor &t)
{
    cl_mem buffer = nullptr;
    run(clb_opencl_lend_buffer, &buffer, t.get());
    return reinterpret_cast<uintptr_t>(buffer);
}

/* DLPack's two structs. A consumer renames the capsule when it takes the struct over. */
struct Plain {
    using Managed = DLManagedTensor;
    static constexpr const char *name = "dltensor", *used = "used_dltensor";
    static constexpr auto give = clb_dlpack_export;
    static constexpr auto take = clb_dlpack_import;
};
struct Versioned {
    using Managed = DLManagedTensorVersioned;
    static constexpr const char *name = "dltensor_versioned", *used = "used_dltensor_versioned";
    static constexpr auto give = clb_dlpack_export_versioned;
    static constexpr auto take = clb_dlpack_import_versioned;
};

template <class Form> static typename Form::Managed *unused_struct(PyObject *capsule)
{
    if (!PyCapsule_IsValid(capsule, Form::name))
        return nullptr;
    return static_cast<typename Form::Managed *>(PyCapsule_GetPointer(capsule, Form::name));
}

template <class Form> static nb::object to_capsule(const Tensor &t, bool on_host)
{
    typename Form::Managed *managed = nullptr;
    run(Form::give, &managed, t.get(), on_host ? CLB_DLPACK_HOST : CLB_DLPACK_OPENCL);
    PyObject *made = PyCapsule_New(managed, Form::name, [](PyObject *capsule) {
        if (auto *unused = unused_struct<Form>(capsule))
            unused->deleter(unused);
    });
    if (!made) {
        managed->deleter(managed);
        throw nb::python_error();
    }
    return nb::steal(made);
}

template <class Form> static nb::object from_capsule(const Context &ctx, nb::handle capsule)
{
    auto *managed = unused_struct<Form>(capsule.ptr());
    if (!managed)
        throw clb::Error(CLB_ERROR_ARGUMENT, "this is no DLPack capsule, or one already used");
    clb::Tensor t = without_gil([&] { return clb::Tensor::from(Form::take, ctx.get(), managed); });
    PyCapsule_SetName(capsule.ptr(), Form::used);
    return to_python(std::move(t));
}

/* The tensors, and for each member that cannot be loaded, why. Without a context, only the latter.
 */
static nb::tuple load(const Context *ctx, const nb::bytes &path)
{
    clb_archive *raw = nullptr;
    run(clb_archive_open, &raw, path.c_str());
    const std::unique_ptr<clb_archive, void (*)(clb_archive *)> archive(raw, clb_archive_release);
    nb::dict tensors;
    nb::dict reasons;
    for (size_t i = 0; i < clb_archive_count(raw); i++) {
        const char *key = clb_archive_key(raw, i);
        clb_archive_info info{};
        info.struct_size = sizeof info;
        const clb_status status =
            without_gil([&] { return clb_archive_get_info(&info, raw, key); });
        if (status == CLB_ERROR_UNSUPPORTED || status == CLB_ERROR_LIMIT)
            reasons[key] = nb::bytes(clb_last_error()).attr("decode")("utf-8", "replace");
        else if (ctx)
            tensors[key] = make_tensor(clb_archive_load, ctx->get(), raw, key);
    }
    return nb::make_tuple(tensors, reasons);
}

static void save(const nb::bytes &path, const nb::dict &tensors, bool update)
{
    std::vector<const char *> keys;
    std::vector<clb_tensor *> values;
    for (const auto [key, tensor] : tensors) {
        keys.push_back(nb::borrow<nb::str>(key).c_str());
        values.push_back(nb::cast<const Tensor &>(tensor).get());
    }
    run(update ? clb_safetensors_update : clb_safetensors_save, path.c_str(), keys.size(),
        keys.data(), values.data());
}

void bind_exchange(nb::module_ &module)
{
    module.def("from_host", from_host);
    module.def("to_host", to_host);
    module.def("write", write_from_host);
    module.def("wrap_host", wrap_host);
    module.def("wrap_buffer", wrap_buffer);
    module.def("lend_buffer", lend_buffer);
    module.def("to_capsule", [](const Tensor &t, bool on_host, bool versioned) {
        return versioned ? to_capsule<Versioned>(t, on_host) : to_capsule<Plain>(t, on_host);
    });
    module.def("from_capsule", [](const Context &ctx, nb::handle capsule) {
        return unused_struct<Versioned>(capsule.ptr()) ? from_capsule<Versioned>(ctx, capsule)
                                                       : from_capsule<Plain>(ctx, capsule);
    });
    module.def("load", load, nb::arg("ctx").none(), nb::arg("path"));
    module.def("save", save);
}
