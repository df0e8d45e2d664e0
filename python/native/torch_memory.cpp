/* The memory of PyTorch's tensors on "clb". PyTorch keeps their shapes, strides and storages. A
 * storage's address points at nothing: it holds the number of a block, and an offset in that. */
#include "torch_abi.hpp"

#include <algorithm>
#include <array>
#include <clbroadcast/detail/bindings.h>
#include <deque>
#include <mutex>

namespace torch_abi
{
namespace
{

constexpr uintptr_t FIRST_ADDRESS = uintptr_t{1} << 62;
constexpr int OFFSET_BITS = 38;
constexpr size_t MOST_BLOCKS = FIRST_ADDRESS >> OFFSET_BITS;

/* The GIL guards a block that is in use. */
struct Block {
    clb::Tensor buffer; /* any view of the memory, or none until that is needed */
    size_t nbytes = 0;
    size_t number = 0;
    int8_t device = 0;
};

/* PyTorch allocates and frees on any thread, and until the process ends. */
struct Blocks {
    std::mutex mutex;
    std::deque<Block> all;
    std::vector<Block *> unused;
};
Blocks &blocks()
{
    static auto *const kept = new Blocks;
    return *kept;
}

Block &take_block()
{
    Blocks &b = blocks();
    const std::lock_guard<std::mutex> lock(b.mutex);
    if (b.unused.empty()) {
        if (b.all.size() == MOST_BLOCKS)
            throw clb::Error(CLB_ERROR_LIMIT, "there are too many tensors on the clb devices");
        b.all.emplace_back();
        b.all.back().number = b.all.size() - 1;
        return b.all.back();
    }
    Block &block = *b.unused.back();
    b.unused.pop_back();
    return block;
}

void free_block(void *block)
{
    const clb::Tensor dropped = std::move(static_cast<Block *>(block)->buffer);
    const std::lock_guard<std::mutex> lock(blocks().mutex);
    blocks().unused.push_back(static_cast<Block *>(block));
}

Block &block_at(uintptr_t address)
{
    const size_t number = (address - FIRST_ADDRESS) >> OFFSET_BITS;
    const std::lock_guard<std::mutex> lock(blocks().mutex);
    if (number >= blocks().all.size())
        throw clb::Error(CLB_ERROR_ARGUMENT, "the tensor's memory is not on a clb device");
    return blocks().all[number];
}

/* A slice of a storage has only the address. */
Block &block_of(const StorageImpl &storage)
{
    const DataPtr &pointer = storage.pointer;
    return pointer.deleter == free_block ? *static_cast<Block *>(pointer.context)
                                         : block_at(pointer.data);
}

void check_size(size_t nbytes)
{
    if (nbytes >> OFFSET_BITS)
        throw clb::Error(CLB_ERROR_NO_MEMORY, "out of memory: a tensor must be under 256 GiB");
}

/* The virtual functions of c10::Allocator, in their order. */
struct Allocator {
    virtual ~Allocator() = default;
    virtual DataPtr allocate(size_t nbytes)
    {
        check_size(nbytes);
        Block &block = take_block();
        block.nbytes = nbytes;
        block.device = current_device;
        const uintptr_t address = FIRST_ADDRESS + (block.number << OFFSET_BITS);
        return {address, free_block, &block, {PRIVATE_USE, block.device}};
    }
    virtual bool is_simple_data_ptr(const DataPtr &) const
    {
        return false;
    }
    virtual void *raw_deleter() const
    {
        return nullptr;
    }
    virtual void copy_data(void *, const void *, size_t) const
    {
        throw std::runtime_error("a tensor on clb cannot be copied on write");
    }
    virtual std::optional<std::array<int64_t, 4>> allocation_stream_info(const void *) const
    {
        return std::nullopt;
    }
};

Allocator *allocator;
PyTypeObject *tensor_type;
uint64_t dispatch_keys;

/* With c10::ScalarType. */
constexpr std::pair<clb_dtype, int32_t> DTYPES[] = {
    {CLB_FLOAT32, 6},   {CLB_INT64, 4},   {CLB_BOOL, 11},     {CLB_FLOAT16, 5},
    {CLB_BFLOAT16, 15}, {CLB_FLOAT64, 7}, {CLB_UINT8, 0},     {CLB_INT8, 1},
    {CLB_INT16, 2},     {CLB_INT32, 3},   {CLB_COMPLEX64, 9}, {CLB_COMPLEX128, 10},
    {CLB_UINT16, 27},   {CLB_UINT32, 28}, {CLB_UINT64, 29},
};

std::optional<clb_dtype> library_dtype(int32_t theirs)
{
    for (const auto &[dtype, code] : DTYPES)
        if (code == theirs)
            return dtype;
    return std::nullopt;
}

int32_t pytorch_dtype(clb_dtype ours)
{
    const auto is_ours = [&](const auto &pair) { return pair.first == ours; };
    return std::find_if(std::begin(DTYPES), std::end(DTYPES), is_ours)->second;
}

clb::Tensor new_buffer(int device, clb_dtype dtype, size_t nbytes)
{
    const auto count = static_cast<int64_t>(nbytes / clb_dtype_size(dtype));
    return without_gil(
        [&] { return clb::Tensor::from(clb_tensor_empty, context_of(device), dtype, 1, &count); });
}

clb::Tensor strided(const clb::Tensor &buffer, clb_dtype dtype, Sizes shape, const int64_t *strides,
                    int64_t offset)
{
    if (buffer.dtype() == dtype)
        return clb::Tensor::from(clb_as_strided, buffer.get(), shape.count, shape.data, strides,
                                 offset);
    const int64_t none = 0;
    const auto start = clb::Tensor::from(clb_as_strided, buffer.get(), 1, &none, &none, 0);
    const auto retyped = clb::Tensor::from(clb_view_as_dtype, start.get(), dtype);
    return clb::Tensor::from(clb_as_strided, retyped.get(), shape.count, shape.data, strides,
                             offset);
}

clb::Tensor first_bytes(const clb::Tensor &buffer, size_t nbytes)
{
    const auto count = static_cast<int64_t>(nbytes);
    const int64_t step = 1;
    return strided(buffer, CLB_UINT8, {&count, 1}, &step, 0);
}

bool has_layout(const clb_tensor *t, const Description &wanted)
{
    const size_t ndim = clb_tensor_ndim(t);
    return static_cast<int64_t>(ndim) == wanted.ndim && clb_tensor_offset(t) == wanted.offset &&
           std::equal(wanted.shape, wanted.shape + ndim, clb_tensor_shape(t)) &&
           std::equal(wanted.strides, wanted.strides + ndim, clb_tensor_strides(t));
}

/* The offset must be 0, and no stride negative. */
nb::object wrap(const Tensor &t, int index)
{
    const clb_tensor *raw = t.get();
    const Description like = {
        nullptr, clb_tensor_shape(raw),    clb_tensor_strides(raw), static_cast<int64_t>(t->ndim()),
        0,       pytorch_dtype(t->dtype())};
    const auto unnamed =
        clb::Tensor::from(clb_as_strided, t.get(), t->ndim(), like.shape, like.strides, 0);
    return new_tensor(like, index, unnamed);
}

nb::object unwrap(nb::handle tensor)
{
    if (!is_tensor(tensor))
        throw nb::type_error("only a torch.Tensor can be unwrapped");
    return to_python(view_of(describe(tensor)));
}

} // namespace

void install_allocator(nb::handle type, uint64_t keys)
{
    tensor_type = reinterpret_cast<PyTypeObject *>(type.inc_ref().ptr());
    dispatch_keys = keys;
    allocator = new Allocator;
    functions.set_allocator(PRIVATE_USE, allocator, 0);
}

bool is_tensor(nb::handle value)
{
    return PyObject_TypeCheck(value.ptr(), tensor_type);
}

Description describe(nb::handle tensor)
{
    const TensorBase *base = &reinterpret_cast<PythonTensor *>(tensor.ptr())->tensor;
    const Functions &f = functions;
    Description t{};
    t.storage = base->impl->storage;
    if (!t.storage || f.get_dim(base, &t.ndim) || f.get_sizes(base, &t.shape) ||
        f.get_strides(base, &t.strides) || f.get_offset(base, &t.offset) ||
        f.get_dtype(base, &t.dtype))
        throw clb::Error(CLB_ERROR_UNSUPPORTED, "the clb device takes only dense tensors");
    return t;
}

clb::Tensor view_of(const Description &t)
{
    const std::optional<clb_dtype> dtype = library_dtype(t.dtype);
    if (!dtype)
        throw clb::Error(CLB_ERROR_DTYPE, "the library lacks the tensor's dtype");
    Block &block = block_of(*t.storage);
    if (!block.buffer.get()) {
        clb::Tensor buffer = new_buffer(block.device, CLB_UINT8, block.nbytes);
        if (!block.buffer.get()) /* another thread may have been quicker */
            block.buffer = std::move(buffer);
    }
    const size_t skipped = t.storage->pointer.data % (uintptr_t{1} << OFFSET_BITS);
    if (!skipped && block.buffer.dtype() == *dtype && has_layout(block.buffer.get(), t))
        return block.buffer;
    if (skipped % clb_dtype_size(*dtype))
        throw clb::Error(CLB_ERROR_UNSUPPORTED,
                         "the storage is not aligned for the tensor's dtype");
    const bool is_empty = std::count(t.shape, t.shape + t.ndim, 0);
    const int64_t offset = t.offset + static_cast<int64_t>(skipped / clb_dtype_size(*dtype));
    const Sizes shape = {t.shape, static_cast<size_t>(t.ndim)};
    return strided(block.buffer, *dtype, shape, t.strides, is_empty ? 0 : offset);
}

nb::object new_tensor(const Description &like, int index, clb::Tensor buffer)
{
    const auto ndim = static_cast<size_t>(like.ndim);
    const auto dtype = static_cast<int8_t>(like.dtype);
    const OnDevice scope(index);
    const std::unique_ptr<TensorBase, int32_t (*)(TensorBase *)> made(
        new TensorBase(functions.empty_strided({like.shape, ndim}, {like.strides, ndim}, allocator,
                                               dispatch_keys, dtype)),
        functions.delete_tensor);
    Block &block = block_of(*made->impl->storage);
    clb_dtype element = library_dtype(like.dtype).value_or(CLB_UINT8);
    if (element == CLB_FLOAT64 || element == CLB_COMPLEX128) /* which a device may lack */
        element = CLB_UINT8;
    block.buffer = buffer.get() ? std::move(buffer) : new_buffer(index, element, block.nbytes);
    PyObject *const object = functions.to_python(*made);
    if (!object)
        throw nb::python_error();
    return nb::steal(object);
}

void resize_storage(StorageImpl &storage, size_t nbytes)
{
    const nb::gil_scoped_acquire gil;
    if (storage.pointer.deleter != free_block)
        throw std::runtime_error("Trying to resize storage that is not resizable");
    check_size(nbytes);
    Block &block = block_of(storage);
    if (block.buffer.get()) {
        const size_t kept = std::min(nbytes, block.nbytes);
        clb::Tensor buffer = new_buffer(block.device, CLB_UINT8, nbytes);
        const clb::Tensor to = first_bytes(buffer, kept);
        const clb::Tensor from = first_bytes(block.buffer, kept);
        const clb_operand operands[] = {clb_operand_tensor(to.get()),
                                        clb_operand_tensor(from.get())};
        if (kept)
            run(clb_apply_into, to.get(), CLB_OP_COPY, 2, operands);
        block.buffer = std::move(buffer);
    }
    block.nbytes = nbytes;
    storage.nbytes = static_cast<int64_t>(nbytes);
}

Device device_of_address(uintptr_t address)
{
    return {PRIVATE_USE, block_at(address).device};
}

void bind_memory(nb::module_ &module)
{
    module.def("wrap", wrap);
    module.def("unwrap", unwrap);
}

} // namespace torch_abi
