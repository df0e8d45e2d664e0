/* The extension's entry point, with errors, devices and the list of functions. */
#include "binding.hpp"

#include <clbroadcast/detail/bindings.h>
#include <clbroadcast/opencl.h>

static void translate(const std::exception_ptr &thrown, void *)
{
    try {
        std::rethrow_exception(thrown);
    } catch (const clb::Error &failure) {
        const nb::object make = nb::module_::import_("clbroadcast._errors").attr("from_status");
        const nb::object error = make(clb_status_name(failure.status()), nb::bytes(failure.what()));
        PyErr_SetObject(error.type().ptr(), error.ptr());
    }
}

static nb::dict describe(const clb_device_info &info)
{
    static const char *const types[] = {"reference", "cpu", "gpu", "other"};
    nb::dict fields;
    fields["selector"] = info.selector;
    fields["index"] = info.index;
    fields["name"] = info.name;
    fields["vendor"] = info.vendor;
    fields["platform"] = info.platform;
    fields["type"] = types[info.type];
    fields["has_float64"] = info.has_float64;
    fields["shares_host_memory"] = info.shares_host_memory;
    fields["compute_units"] = info.compute_units;
    fields["memory_bytes"] = info.memory_bytes;
    return fields;
}

static nb::list list_devices()
{
    clb_device_list *raw = nullptr;
    run(clb_device_list_create, &raw);
    const std::unique_ptr<clb_device_list, void (*)(clb_device_list *)> list(
        raw, clb_device_list_release);
    nb::list devices;
    for (size_t i = 0; i < clb_device_list_count(raw); i++) {
        clb_device_info info{};
        info.struct_size = sizeof info;
        clb::check(clb_device_list_get_info(&info, raw, i));
        devices.append(describe(info));
    }
    return devices;
}

static nb::dict statistics(const Context &ctx)
{
    const clb_context_stats stats = without_gil([&] { return ctx->stats(); });
    nb::dict fields;
    fields["live_tensors"] = stats.live_tensors;
    fields["bytes_in_use"] = stats.bytes_in_use;
    fields["bytes_pooled"] = stats.bytes_pooled;
    fields["peak_bytes"] = stats.peak_bytes;
    fields["buffers_allocated"] = stats.buffers_allocated;
    fields["kernels_compiled"] = stats.kernels_compiled;
    fields["kernels_launched"] = stats.kernels_launched;
    fields["bytes_uploaded"] = stats.bytes_uploaded;
    fields["bytes_downloaded"] = stats.bytes_downloaded;
    fields["programs_built"] = stats.programs_built;
    return fields;
}

static Context open_device(const std::optional<std::string> &selector)
{
    return Context(
        without_gil([&] { return selector ? clb::Context(*selector) : clb::Context(); }));
}

static Context adopt_queue(uintptr_t queue)
{
    clb_context *ctx = nullptr;
    run(clb_opencl_adopt_queue, &ctx, reinterpret_cast<cl_command_queue>(queue), nullptr);
    return Context(clb::Context::adopt(ctx));
}

static nb::list list_functions()
{
    size_t count = 0;
    clb::check(clb_function_count(&count));
    nb::list functions;
    for (size_t i = 0; i < count; i++) {
        clb_function_info info{};
        info.struct_size = sizeof info;
        clb::check(clb_function_get(&info, i));
        functions.append(nb::make_tuple(info.module, info.name, info.parameters, info.summary));
    }
    return functions;
}

class DrawLog
{
public:
    DrawLog() = default;
    DrawLog(const DrawLog &) = delete;
    ~DrawLog()
    {
        clb_draw_log_clear(&log_);
    }

    nb::object call(const nb::callable &function, const nb::args &args)
    {
        clb_draw_log *const previous = clb_draw_log_use(&log_);
        PyObject *const result = PyObject_CallObject(function.ptr(), args.ptr()); /* never throws */
        clb_draw_log_use(previous);
        if (!result)
            throw nb::python_error();
        return nb::steal(result);
    }

private:
    clb_draw_log log_{};
};

NB_MODULE(_core, module)
{
    nb::set_leak_warnings(false); /* a program may well end with tensors alive */
    nb::register_exception_translator(translate);

    nb::class_<Context>(module, "Context")
        .def_static("open", open_device, nb::arg("selector").none())
        .def_static("adopt_queue", adopt_queue)
        .def("info", [](const Context &ctx) { return describe(ctx->device()); })
        .def("stats", statistics)
        .def("generator",
             [](const Context &ctx) {
                 const clb_generator state = without_gil([&] { return ctx->generator(); });
                 return nb::make_tuple(state.seed, state.draws);
             })
        .def("set_generator",
             [](const Context &ctx, uint64_t seed, uint64_t draws) {
                 run(clb_context_set_generator, ctx.get(), clb_generator{seed, draws});
             })
        .def("sync", [](const Context &ctx) { run(clb_context_sync, ctx.get()); })
        .def("trim", [](const Context &ctx) { run(clb_context_trim, ctx.get()); })
        .def("address", [](const Context &ctx) { return reinterpret_cast<uintptr_t>(ctx.get()); })
        .def("queue", [](const Context &ctx) {
            return reinterpret_cast<uintptr_t>(clb_opencl_queue(ctx.get()));
        });
    nb::class_<DrawLog>(module, "DrawLog").def(nb::init<>()).def("call", &DrawLog::call);
    module.def("version", clb_version);
    module.def("devices", list_devices);
    module.def("functions", list_functions);
    bind_tensors(module);
    bind_torch(module);
    bind_expressions(module);
    bind_exchange(module);
    bind_models(module);
}
