/* Tensors: their properties, their views, and the constructors that no expression has. */
#include "binding.hpp"

#include <clbroadcast/detail/bindings.h>

nb::handle tensor_class;

nb::object to_python(clb::Tensor tensor)
{
    nb::object object = nb::inst_alloc(tensor_class);
    new (nb::inst_ptr<Tensor>(object)) Tensor(std::move(tensor));
    nb::inst_mark_ready(object);
    return object;
}

static nb::tuple per_dimension(const Tensor &t, const int64_t *values)
{
    nb::list items;
    for (size_t d = 0; d < t->ndim(); d++)
        items.append(values[d]);
    return nb::tuple(items);
}

static nb::tuple names(const Tensor &t)
{
    nb::list items;
    for (size_t d = 0; d < t->ndim(); d++) {
        const char *name = clb_tensor_dim_name(t.get(), static_cast<int64_t>(d));
        items.append(name ? nb::cast(name) : nb::none());
    }
    return nb::tuple(items);
}

static nb::object as_strided(const Tensor &t, const Integers &shape, const Integers &strides,
                             int64_t offset)
{
    if (shape.size() != strides.size())
        throw clb::Error(CLB_ERROR_SHAPE, "there must be one stride for each size");
    return make_tensor(clb_as_strided, t.get(), shape.size(), shape.data(), strides.data(), offset);
}

static nb::object renamed(const Tensor &t, const std::vector<std::optional<std::string>> &names)
{
    std::vector<const char *> pointers;
    pointers.reserve(names.size());
    for (const auto &name : names)
        pointers.push_back(name ? name->c_str() : nullptr);
    return make_tensor(clb_rename, t.get(), pointers.size(), pointers.data());
}

template <auto Function>
static nb::object create(const Context &ctx, int dtype, const Integers &shape)
{
    return make_tensor(Function, ctx.get(), static_cast<clb_dtype>(dtype), shape.size(),
                       shape.data());
}

/* All but the elements and the offset, for each tensor, in a form that is quick to compare. */
static nb::bytes signature(const nb::sequence &tensors)
{
    std::string bytes;
    const auto append = [&](const auto *values, size_t count) {
        bytes.append(reinterpret_cast<const char *>(values), count * sizeof *values);
    };
    for (const nb::handle item : tensors) {
        const clb_tensor *t = nb::cast<const Tensor &>(item).get();
        const size_t ndim = clb_tensor_ndim(t);
        const std::array<uintptr_t, 3> head = {reinterpret_cast<uintptr_t>(clb_tensor_context(t)),
                                               clb_tensor_dtype(t), ndim};
        append(head.data(), head.size());
        append(clb_tensor_shape(t), ndim);
        append(clb_tensor_strides(t), ndim);
        for (size_t d = 0; d < ndim; d++) {
            const char *name = clb_tensor_dim_name(t, static_cast<int64_t>(d));
            bytes.append(name ? name : "").push_back('\0');
        }
    }
    return nb::bytes(bytes.data(), bytes.size());
}

/* Makes `placeholder` the same tensor as `value`, for all who hold it. */
static void become(Tensor &placeholder, const Tensor &value)
{
    placeholder.replace(clb::Tensor::adopt(clb_tensor_retain(value.get())));
}

void bind_tensors(nb::module_ &module)
{
    using T = const Tensor &;
    nb::class_<Tensor>(module, "Tensor")
        .def_prop_ro("shape", [](T t) { return per_dimension(t, clb_tensor_shape(t.get())); })
        .def_prop_ro("ndim", [](T t) { return t->ndim(); })
        .def_prop_ro("names", names)
        .def_prop_ro("nbytes", [](T t) { return clb_tensor_nbytes(t.get()); })
        .def("numel", [](T t) { return t->numel(); })
        .def("is_contiguous", [](T t) { return t->is_contiguous(); })
        .def("storage_offset", [](T t) { return clb_tensor_offset(t.get()); });
    module.def("set_tensor_class", [](nb::handle type) { tensor_class = type.inc_ref(); });

    module.def("dtype", [](T t) { return static_cast<int>(t->dtype()); });
    module.def("strides", [](T t) { return per_dimension(t, clb_tensor_strides(t.get())); });
    module.def("context", [](T t) { return Context(t->context()); });
    module.def("signature", signature);
    module.def("become", become);
    module.def("storage_id",
               [](T t) { return reinterpret_cast<uintptr_t>(clb_tensor_storage_id(t.get())); });
    module.def("storage_nbytes", [](T t) { return clb_tensor_storage_nbytes(t.get()); });
    module.def("format", [](T t) { return without_gil([&] { return t->str(); }); });

    module.def("view_as_dtype", [](T t, int dtype) {
        return make_tensor(clb_view_as_dtype, t.get(), static_cast<clb_dtype>(dtype));
    });
    module.def("permute", [](T t, const Integers &dims) {
        return make_tensor(clb_permute, t.get(), dims.size(), dims.data());
    });
    module.def("as_strided", as_strided);
    module.def("rename", renamed);
    module.def("unsqueeze", [](T t, int64_t dim) { return to_python(t->unsqueeze(dim)); });
    module.def("select",
               [](T t, int64_t dim, int64_t at) { return to_python(t->select(dim, at)); });
    module.def("slice", [](T t, int64_t dim, int64_t start, int64_t stop, int64_t step) {
        return to_python(t->slice(dim, start, stop, step));
    });

    module.def("nonzero", [](T t) { return make_tensor(clb_nonzero, t.get()); });
    module.def("masked_select",
               [](T t, T mask) { return make_tensor(clb_masked_select, t.get(), mask.get()); });
    module.def("placeholder", create<clb_tensor_placeholder>);
    module.def("empty", create<clb_tensor_empty>);
    module.def("empty_like", [](T t) { return make_tensor(clb_empty_like, t.get()); });
}
