/* The few types and functions of PyTorch's that the "clb" device needs, declared again.
 *
 * Note [PyTorch's ABI]
 * A device needs an allocator, a device guard and hooks, and PyTorch takes those only as C++
 * objects. To serve several releases with one wheel, nothing here includes or links PyTorch. The
 * structs have the layouts of its own under the Itanium ABI with libstdc++, and the functions are
 * looked up by name. The originals are c10's Allocator, DataPtr and DeviceGuardImplInterface, and
 * at::PrivateUse1HooksInterface. clbroadcast/torch/_register.py refuses releases for which this was
 * not checked. A struct whose original has a destructor has one too, since that decides how it is
 * returned. */
#ifndef CLB_PYTHON_TORCH_ABI_HPP
#define CLB_PYTHON_TORCH_ABI_HPP

#include "binding.hpp"

#include <atomic>

namespace torch_abi
{

enum DeviceType : int8_t { CPU = 0, PRIVATE_USE = 20 };

struct Device {
    DeviceType type;
    int8_t index;
};

struct Stream {
    Device device;
    int64_t id;
};

struct Sizes {
    const int64_t *data;
    size_t count;
};

/* NOLINTBEGIN(modernize-use-equals-default,misc-non-private-member-variables-in-classes) */
struct DataPtr {
    uintptr_t data;
    void (*deleter)(void *);
    void *context;
    Device device;
    ~DataPtr()
    {
    }
};

/* A tensor or a generator, with a reference that PyTorch must drop. */
template <class Impl> struct Reference {
    Impl *impl;
    ~Reference()
    {
    }
};
/* NOLINTEND(modernize-use-equals-default,misc-non-private-member-variables-in-classes) */

/* These three only begin so. */
struct StorageImpl {
    void *header[2];
    DataPtr pointer;
    int64_t nbytes;
};
struct TensorImpl {
    void *header[2];
    StorageImpl *storage;
};
using TensorBase = Reference<TensorImpl>;
struct PythonTensor {
    PyObject header;
    TensorBase tensor;
};

struct Functions {
    std::atomic<const void *> *guards;
    void (*set_allocator)(DeviceType, void *allocator, uint8_t priority);
    void (*set_hooks)(void *hooks);
    void *(*cpu_allocator)();
    Reference<void> (*cpu_generator)(uint64_t seed);
    int8_t (*default_dtype)();
    TensorBase (*empty_strided)(Sizes, Sizes, void *allocator, uint64_t keys, int8_t dtype);
    PyObject *(*to_python)(const TensorBase &);
    /* Those of its stable C interface. */
    int32_t (*get_dim)(const TensorBase *, int64_t *);
    int32_t (*get_sizes)(const TensorBase *, const int64_t **);
    int32_t (*get_strides)(const TensorBase *, const int64_t **);
    int32_t (*get_offset)(const TensorBase *, int64_t *);
    int32_t (*get_dtype)(const TensorBase *, int32_t *);
    int32_t (*delete_tensor)(TensorBase *);
};
extern Functions functions;

/* What PyTorch knows of a dense tensor. It borrows from that tensor. */
struct Description {
    const StorageImpl *storage;
    const int64_t *shape, *strides;
    int64_t ndim, offset;
    int32_t dtype;
};

bool is_tensor(nb::handle value);
Description describe(nb::handle tensor);

/* The same elements, as the library's tensor. */
clb::Tensor view_of(const Description &t);

/* A new tensor on "clb:index" with the dtype, shape and strides of `like`. Its memory is that of
 * `buffer`, or new if that is empty. */
nb::object new_tensor(const Description &like, int index, clb::Tensor buffer);

/* That of "clb:index", or NULL until it is open. */
clb_context *context_of(int index);

/* Where a tensor goes if it is made on "clb" without an index. */
extern thread_local int8_t current_device;

class OnDevice
{
public:
    explicit OnDevice(int index)
        : before_(std::exchange(current_device, static_cast<int8_t>(index)))
    {
    }
    OnDevice(const OnDevice &) = delete;
    ~OnDevice()
    {
        current_device = before_;
    }

private:
    int8_t before_;
};

/* `keys` is the set of dispatch keys that new tensors get. */
void install_allocator(nb::handle tensor_type, uint64_t keys);
void resize_storage(StorageImpl &storage, size_t nbytes);
Device device_of_address(uintptr_t address);

void bind_memory(nb::module_ &module);
void bind_kernels(nb::module_ &module);

} // namespace torch_abi

#endif
