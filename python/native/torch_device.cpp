/* What PyTorch asks of a device besides memory and ops: its guard and its hooks. Each device has
 * one stream, and an event stands for all of that stream's work. */
#include "torch_abi.hpp"

#include <algorithm>
#include <array>

namespace torch_abi
{

Functions functions;
thread_local int8_t current_device;

namespace
{

std::array<std::atomic<clb_context *>, INT8_MAX + 1> contexts;

/* Autograd keeps a stream for each device that it is told of. Counting them all would load the
 * drivers, so it is told of those that are open, or whose streams have been asked for. */
std::atomic<int8_t> devices_in_use;
thread_local bool hides_devices;

int8_t count_devices()
{
    return hides_devices ? int8_t{0} : devices_in_use.load();
}

int8_t index_of(Device device)
{
    return device.index < 0 ? current_device : device.index;
}

void synchronize(int8_t index)
{
    if (clb_context *ctx = context_of(index_of({PRIVATE_USE, index})))
        clb::check(clb_context_sync(ctx));
}

void note_use(int8_t index)
{
    for (int8_t known = devices_in_use; known <= index && index < INT8_MAX;)
        devices_in_use.compare_exchange_weak(known, static_cast<int8_t>(index + 1));
}

Stream stream_of(const void *, Device device)
{
    const int8_t index = index_of(device);
    note_use(index);
    return {{PRIVATE_USE, index}, 0};
}

Device exchange_device(const void *, Device device)
{
    return {PRIVATE_USE, std::exchange(current_device, index_of(device))};
}

/* An event is the place of its device's context. */
void record_event(const void *, void **event, const Stream &stream)
{
    *event = &contexts.at(static_cast<size_t>(index_of(stream.device)));
}

void wait_for_event(const void *, const std::atomic<clb_context *> *event)
{
    if (event)
        synchronize(static_cast<int8_t>(event - contexts.data()));
}

/* A c10::impl::DeviceGuardImplInterface. Releases insert virtual functions in the middle of that
 * class, so ours is a copy of the CPU's table in which some are replaced. */
class Guard
{
public:
    using Slot = void (*)();

    /* The first ones have always been these. */
    Guard()
    {
        const Slot *of_cpu = *static_cast<const Slot *const *>(functions.guards[CPU].load());
        virtual_functions_ = &table_[HEADER];
        std::copy(of_cpu - HEADER, of_cpu + SLOTS, table_.begin());
        set(
            0, +[](const void *) { return PRIVATE_USE; });
        set(1, exchange_device);
        set(
            2, +[](const void *) {
                return Device{PRIVATE_USE, current_device};
            });
        set(3, exchange_device);                /* setDevice */
        set(4, exchange_device);                /* uncheckedSetDevice */
        for (size_t slot = 5; slot < 9; slot++) /* current, default, pooled and new streams */
            set(slot, stream_of);
        set(
            9, +[](const void *, Stream stream) { return stream; }); /* exchangeStream */
    }

    template <class Function> void set(size_t slot, Function *function)
    {
        table_.at(HEADER + slot) = reinterpret_cast<Slot>(function);
    }

    /* The slot of the later function that `call` makes PyTorch call. */
    size_t find(const nb::object &call)
    {
        const auto kept = table_;
        set_traps(std::make_index_sequence<SLOTS - FIXED>());
        sprung_ = 0;
        Py_XDECREF(PyObject_CallNoArgs(call.ptr()));
        PyErr_Clear();
        table_ = kept;
        if (!sprung_)
            throw std::runtime_error("its device guards work in another way");
        return sprung_;
    }

private:
    static constexpr size_t HEADER = 2, FIXED = 10, SLOTS = 32;

    template <size_t slot> static void trap()
    {
        sprung_ = slot;
        throw std::runtime_error("found");
    }
    template <size_t... later> void set_traps(std::index_sequence<later...>)
    {
        (set(FIXED + later, trap<FIXED + later>), ...);
    }

    static inline size_t sprung_;
    [[maybe_unused]] const Slot *virtual_functions_;
    std::array<Slot, HEADER + SLOTS> table_;
};

/* The methods of `calls` give a function for each of the later slots that must be found. */
void install_guard(const nb::object &calls)
{
    auto *const guard = new Guard;
    functions.guards[PRIVATE_USE] = guard;
    const size_t record = guard->find(calls.attr("record_event")());
    guard->set(record, record_event);
    guard->set(
        record + 1, +[] {}); /* block */
    guard->set(
        record + 2, +[] { return true; }); /* queryEvent */
    guard->set(record + 3, count_devices);
    const size_t wait = guard->find(calls.attr("wait_for_event")());
    guard->set(wait, wait_for_event);
    guard->set(
        wait + 1, +[](const void *, int8_t index) { synchronize(index); }); /* a device */
    guard->set(
        guard->find(calls.attr("wait_for_stream")()),
        +[](const void *, const Stream &stream) { synchronize(stream.device.index); });
}

/* The virtual functions of at::PrivateUse1HooksInterface, in their order. */
struct Hooks {
    virtual ~Hooks() = default;
    virtual bool is_built() const
    {
        return true;
    }
    virtual bool is_available() const
    {
        return true;
    }
    virtual bool has_primary_context(int8_t) const
    {
        return true;
    }
    virtual void init() const
    {
    }
    virtual int8_t device_count() const
    {
        return count_devices();
    }
    virtual void set_current_device(int8_t index) const
    {
        exchange(index);
    }
    virtual int8_t get_current_device() const
    {
        return current_device;
    }
    virtual int8_t exchange(int8_t index) const
    {
        return exchange_device(this, {PRIVATE_USE, index}).index;
    }
    virtual int8_t maybe_exchange(int8_t index) const
    {
        return exchange(index);
    }
    virtual bool is_pinned(const void *) const
    {
        return false;
    }
    virtual void *pinned_allocator() const
    {
        return functions.cpu_allocator();
    }
    virtual Device device_of(uintptr_t address) const
    {
        return device_of_address(address);
    }
    virtual void *default_generator(int8_t) const
    {
        throw std::runtime_error("the generator of a clb device is no torch.Generator; use "
                                 "torch.clb.get_rng_state and torch.clb.set_rng_state");
    }
    virtual Reference<void> new_generator(int8_t) const
    {
        return functions.cpu_generator(67280421310721); /* PyTorch's default seed */
    }
    virtual void resize(StorageImpl *const &storage, size_t nbytes) const
    {
        resize_storage(*storage, nbytes);
    }
};

/* `address_of` takes a symbol's name. */
void link(const nb::callable &address_of)
{
    const auto find = [&](auto &pointer, const char *name) {
        const auto address = nb::cast<uintptr_t>(address_of(name));
        pointer = reinterpret_cast<std::remove_reference_t<decltype(pointer)>>(address);
    };
    Functions &f = functions;
    find(f.guards, "_ZN3c104impl26device_guard_impl_registryE");
    find(f.set_allocator, "_ZN3c1012SetAllocatorENS_10DeviceTypeEPNS_9AllocatorEh");
    find(f.set_hooks, "_ZN2at33RegisterPrivateUse1HooksInterfaceEPNS_25PrivateUse1HooksInterfaceE");
    find(f.cpu_allocator, "_ZN3c1015GetCPUAllocatorEv");
    find(f.cpu_generator, "_ZN2at6detail18createCPUGeneratorEm");
    find(f.default_dtype, "_ZN3c1031get_default_dtype_as_scalartypeEv");
    find(f.empty_strided, "_ZN2at6detail21empty_strided_genericEN3c108ArrayRefIlEES3_PNS1_"
                          "9AllocatorENS1_14DispatchKeySetENS1_10ScalarTypeE");
    find(f.to_python, "_Z16THPVariable_WrapRKN2at10TensorBaseE");
    find(f.get_dim, "aoti_torch_get_dim");
    find(f.get_sizes, "aoti_torch_get_sizes");
    find(f.get_strides, "aoti_torch_get_strides");
    find(f.get_offset, "aoti_torch_get_storage_offset");
    find(f.get_dtype, "aoti_torch_get_dtype");
    find(f.delete_tensor, "aoti_torch_delete_tensor_object");
}

/* Follows each pointer only when Python has confirmed it. */
bool has_known_layout(nb::handle sample)
{
    const auto is = [](const nb::object &value, auto found) {
        return nb::cast<uintptr_t>(value) == (uintptr_t)found;
    };
    const TensorImpl *impl = reinterpret_cast<PythonTensor *>(sample.ptr())->tensor.impl;
    const nb::object storage = sample.attr("untyped_storage")();
    return is(sample.attr("_cdata"), impl) && is(storage.attr("_cdata"), impl->storage) &&
           is(storage.attr("data_ptr")(), impl->storage->pointer.data) &&
           is(storage.attr("nbytes")(), impl->storage->nbytes);
}

void install(nb::handle tensor_type, uint64_t keys, const nb::object &calls)
{
    functions.set_hooks(new Hooks);
    install_allocator(tensor_type, keys);
    install_guard(calls);
    devices_in_use = 0;
}

} // namespace

clb_context *context_of(int index)
{
    return contexts.at(static_cast<size_t>(index));
}

} // namespace torch_abi

void bind_torch(nb::module_ &module)
{
    using namespace torch_abi;
    nb::module_ torch = module.def_submodule("torch");
    torch.def("link", torch_abi::link);
    torch.def("has_known_layout", has_known_layout);
    torch.def("install", install);
    torch.def("attach", [](size_t index, const Context &ctx) {
        contexts.at(index) = clb_context_retain(ctx.get());
        note_use(static_cast<int8_t>(index));
    });
    torch.def("is_in_use", [] { return devices_in_use > 0; });
    torch.def("hide_devices", [](bool hides) { hides_devices = hides; });
    bind_memory(torch);
    bind_kernels(torch);
}
