/* clbroadcast for C++17: handles that release themselves, operators, and exceptions in place of
 * status codes. It is all inline, over the C API, which get() and adopt() keep in reach. See
 * docs/cpp.md. */
#ifndef CLBROADCAST_CLBROADCAST_HPP
#define CLBROADCAST_CLBROADCAST_HPP

#include <clbroadcast/clbroadcast.h>

#include <array>
#include <cmath>
#include <complex>
#include <forward_list>
#include <iterator>
#include <limits>
#include <memory>
#include <ostream>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace clb
{

/* What every failed call throws. */
class Error : public std::runtime_error
{
public:
    Error(clb_status status, const std::string &message)
        : std::runtime_error(message), status_(status)
    {
    }
    clb_status status() const noexcept
    {
        return status_;
    }

private:
    clb_status status_;
};

/* Throws if a call of the C API has failed. */
inline void check(clb_status status)
{
    if (status != CLB_OK)
        throw Error(status, clb_last_error());
}

/* Sizes, strides, or the numbers of dimensions. Any mix of integer types makes one. */
class Dims : public std::vector<int64_t>
{
public:
    Dims() = default;
    Dims(std::vector<int64_t> values) : std::vector<int64_t>(std::move(values))
    {
    }
    template <class... Ts, class = std::enable_if_t<(std::is_integral_v<Ts> && ...)>>
    Dims(Ts... values)
        : std::vector<int64_t>(std::initializer_list<int64_t>{static_cast<int64_t>(values)...})
    {
    }
};

namespace detail
{
template <class T>
constexpr bool is_complex = std::is_same_v<std::remove_cv_t<T>, std::complex<float>> ||
                            std::is_same_v<std::remove_cv_t<T>, std::complex<double>>;
}

/* The dtype of a C++ type. There is none for float16 and bfloat16, which `to` converts. */
template <class T> constexpr clb_dtype dtype_of()
{
    static_assert((std::is_arithmetic_v<T> && sizeof(T) <= 8) || detail::is_complex<T>,
                  "no dtype matches this type");
    if constexpr (detail::is_complex<T>)
        return sizeof(T) == 8 ? CLB_COMPLEX64 : CLB_COMPLEX128;
    else if constexpr (std::is_same_v<std::remove_cv_t<T>, bool>)
        return CLB_BOOL;
    else if constexpr (std::is_floating_point_v<T>)
        return sizeof(T) == 4 ? CLB_FLOAT32 : CLB_FLOAT64;
    else
        return static_cast<clb_dtype>((std::is_signed_v<T> ? CLB_INT8 : CLB_UINT8) +
                                      (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4));
}

namespace detail
{

/* One reference to an object of the library. A copy is another reference to the same object. */
template <class T, T *(*Retain)(T *), void (*Release)(T *)> class Handle
{
public:
    Handle() = default;
    Handle(const Handle &other) noexcept : raw_(other.raw_ ? Retain(other.raw_) : nullptr)
    {
    }
    Handle(Handle &&other) noexcept : raw_(other.release())
    {
    }
    Handle &operator=(Handle other) noexcept
    {
        std::swap(raw_, other.raw_);
        return *this;
    }
    ~Handle()
    {
        Release(raw_);
    }

    /* Lends the C handle. */
    T *get() const noexcept
    {
        return raw_;
    }
    /* Gives the reference to the caller, and leaves this empty. */
    T *release() noexcept
    {
        return std::exchange(raw_, nullptr);
    }

protected:
    explicit Handle(T *owned) noexcept : raw_(owned)
    {
    }

    /* Calls a C function whose first parameter receives a handle. */
    template <class Function, class... Args> static T *make(Function function, Args... args)
    {
        T *out = nullptr;
        check(function(&out, args...));
        return out;
    }

private:
    T *raw_ = nullptr;
};

inline std::string take_text(char *text)
{
    return std::unique_ptr<char, void (*)(char *)>(text, clb_text_release).get();
}

} // namespace detail

/* One device, with its queue, memory and kernels. */
class Context : public detail::Handle<clb_context, clb_context_retain, clb_context_release>
{
public:
    /* Opens the default device, or the one that a selector (device.h) picks. */
    Context() : Context(nullptr)
    {
    }
    explicit Context(const char *selector, const clb_context_options *options = nullptr)
        : Handle(make(clb_context_create, selector, options))
    {
    }
    explicit Context(const std::string &selector) : Context(selector.c_str())
    {
    }

    /* Takes over a reference that a C call gave. */
    static Context adopt(clb_context *owned) noexcept
    {
        return Context(Owned{owned});
    }

    /* Waits for all queued work. */
    void sync() const
    {
        check(clb_context_sync(get()));
    }

    /* The generator of random numbers: start it afresh, save it, and restore it. */
    void seed(uint64_t seed) const
    {
        check(clb_context_seed(get(), seed));
    }
    clb_generator generator() const
    {
        clb_generator state{};
        check(clb_context_get_generator(&state, get()));
        return state;
    }
    void set_generator(clb_generator state) const
    {
        check(clb_context_set_generator(get(), state));
    }

    /* Tunes the device for the contexts that are opened later, and returns a summary. */
    std::string tune(double seconds = 0) const
    {
        char *summary = nullptr;
        check(clb_context_tune(&summary, get(), seconds, nullptr, nullptr));
        return detail::take_text(summary);
    }

    clb_device_info device() const
    {
        return filled<clb_device_info>(clb_context_get_device);
    }
    clb_context_stats stats() const
    {
        return filled<clb_context_stats>(clb_context_get_stats);
    }

private:
    struct Owned {
        clb_context *raw;
    };
    explicit Context(Owned owned) noexcept : Handle(owned.raw)
    {
    }

    template <class Info, class Function> Info filled(Function function) const
    {
        Info info{};
        info.struct_size = sizeof info;
        check(function(&info, get()));
        return info;
    }
};

/* A tensor. As in PyTorch, a copy shares the elements, and clone() copies them. */
class Tensor : public detail::Handle<clb_tensor, clb_tensor_retain, clb_tensor_release>
{
public:
    /* No tensor yet. Using it throws. */
    Tensor() = default;

    /* A copy of row-major values: a std::vector, a std::array, an array or a list in braces. */
    template <class Values, class = decltype(std::data(std::declval<const Values &>()))>
    Tensor(const Context &ctx, const Dims &shape, const Values &values)
        : Tensor(from_host(ctx, shape, std::data(values), std::size(values)))
    {
    }
    template <class T>
    Tensor(const Context &ctx, const Dims &shape, std::initializer_list<T> values)
        : Tensor(from_host(ctx, shape, values.begin(), values.size()))
    {
    }

    template <class T>
    static Tensor from_host(const Context &ctx, const Dims &shape, const T *values, size_t count)
    {
        return from(clb_tensor_from_host, ctx.get(), dtype_of<T>(), shape.size(), shape.data(),
                    values, count * sizeof(T));
    }

    /* A tensor over the caller's memory, which must outlive it and its views. Const memory is
     * read-only, and must not change. Without strides, which count elements, it is row-major. See
     * clb_tensor_wrap_host for when the caller may use the memory. */
    template <class T>
    static Tensor wrap(const Context &ctx, const Dims &shape, T *data, const Dims &strides = {})
    {
        return wrap_as(ctx, dtype_of<T>(), shape, data, strides);
    }
    template <class Values, class = decltype(std::declval<Values &>().data())>
    static Tensor wrap(const Context &ctx, const Dims &shape, Values &values)
    {
        const Tensor like =
            from(clb_tensor_placeholder, ctx.get(), CLB_BOOL, shape.size(), shape.data());
        if (static_cast<size_t>(like.numel()) != values.size())
            throw Error(CLB_ERROR_ARGUMENT,
                        "wrap(): the shape has " + std::to_string(like.numel()) +
                            " elements, but there are " + std::to_string(values.size()));
        return wrap(ctx, shape, values.data());
    }

    /* The same for any dtype, such as float16. */
    template <class T>
    static Tensor wrap_as(const Context &ctx, clb_dtype type, const Dims &shape, T *data,
                          const Dims &strides = {})
    {
        if (!strides.empty() && strides.size() != shape.size())
            throw Error(CLB_ERROR_ARGUMENT, "wrap(): there must be a stride for each dimension");
        clb_wrap_options options{};
        options.struct_size = sizeof options;
        options.read_only = std::is_const_v<T>;
        return from(clb_tensor_wrap_host, ctx.get(), type, shape.size(), shape.data(),
                    strides.empty() ? nullptr : strides.data(),
                    static_cast<void *>(const_cast<std::remove_const_t<T> *>(data)), &options);
    }

    /* Takes over a reference that a C call gave. */
    static Tensor adopt(clb_tensor *owned) noexcept
    {
        return Tensor(owned);
    }

    /* What any C function makes: Tensor::from(clb_npy_load, ctx.get(), "x.npy"). */
    template <class Function, class... Args> static Tensor from(Function function, Args... args)
    {
        return Tensor(make(function, args...));
    }

    Context context() const
    {
        return Context::adopt(clb_context_retain(clb_tensor_context(get())));
    }
    clb_dtype dtype() const noexcept
    {
        return clb_tensor_dtype(get());
    }
    size_t ndim() const noexcept
    {
        return clb_tensor_ndim(get());
    }
    int64_t numel() const noexcept
    {
        return clb_tensor_numel(get());
    }
    Dims shape() const
    {
        return per_dimension(clb_tensor_shape(get()));
    }
    Dims strides() const
    {
        return per_dimension(clb_tensor_strides(get()));
    }
    bool is_contiguous() const noexcept
    {
        return clb_tensor_is_contiguous(get());
    }

    /* The elements in row-major order, cast to T as `to` casts them. Waits. */
    template <class T> std::vector<T> to_vector() const
    {
        const Tensor source = to(dtype_of<T>());
        std::vector<std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>> values(
            static_cast<size_t>(numel()));
        check(clb_tensor_read(values.data(), clb_tensor_nbytes(source.get()), source.get()));
        if constexpr (std::is_same_v<T, bool>)
            return std::vector<bool>(values.begin(), values.end());
        else
            return values;
    }

    /* These copy all elements, in row-major order, to and from memory of the tensor's own dtype:
     * a pointer and a count, or anything that the constructor takes. They wait. */
    template <class T> void read(T *values, size_t count) const
    {
        check(clb_tensor_read(values, bytes_of<T>(count), get()));
    }
    template <class Values> void read(Values &values) const
    {
        read(std::data(values), std::size(values));
    }
    template <class T> void write(const T *values, size_t count) const
    {
        check(clb_tensor_write(get(), values, bytes_of<T>(count)));
    }
    template <class Values> void write(const Values &values) const
    {
        write(std::data(values), std::size(values));
    }

    /* Waits for all queued work. Wrapped memory then holds the tensor's values. */
    void sync() const
    {
        check(clb_tensor_sync(get()));
    }

    /* The only element, converted to T. As in PyTorch, one that T cannot hold throws. Waits. */
    template <class T = double> T item() const
    {
        if (get() && numel() != 1)
            throw Error(CLB_ERROR_SHAPE,
                        "item() needs one element, not " + std::to_string(numel()));
        const T value = to_vector<T>()[0];
        if constexpr (!detail::is_complex<T>)
            if (!std::is_same_v<T, bool> && dtype() != dtype_of<T>() && !fits<T>())
                throw Error(CLB_ERROR_DTYPE, std::string("item(): ") +
                                                 clb_dtype_name(dtype_of<T>()) +
                                                 " cannot hold the value of " + str());
        return value;
    }

    /* As PyTorch prints it. Waits. */
    std::string str() const
    {
        char *text = nullptr;
        check(clb_tensor_format(&text, get()));
        return detail::take_text(text);
    }

    /* The views and copies of view.h. */
    Tensor view(const Dims &sizes) const
    {
        return with(clb_view, sizes);
    }
    Tensor reshape(const Dims &sizes) const
    {
        return with(clb_reshape, sizes);
    }
    Tensor expand(const Dims &sizes) const
    {
        return with(clb_expand, sizes);
    }
    Tensor permute(const Dims &dims) const
    {
        return with(clb_permute, dims);
    }
    Tensor squeeze(const Dims &dims) const
    {
        return with(clb_squeeze, dims);
    }
    Tensor flip(const Dims &dims) const
    {
        return with(clb_flip, dims);
    }
    Tensor unsqueeze(int64_t dim) const
    {
        return from(clb_unsqueeze, get(), dim);
    }
    Tensor transpose(int64_t a, int64_t b) const
    {
        return from(clb_transpose, get(), a, b);
    }
    Tensor select(int64_t dim, int64_t index) const
    {
        return from(clb_select, get(), dim, index);
    }
    Tensor operator[](int64_t index) const
    {
        return select(0, index);
    }
    Tensor slice(int64_t dim, int64_t start, int64_t stop, int64_t step = 1) const
    {
        return from(clb_slice, get(), dim, start, stop, step);
    }
    Tensor contiguous() const
    {
        return from(clb_contiguous, get());
    }
    Tensor clone() const
    {
        return from(clb_clone, get());
    }
    Tensor to(clb_dtype type) const
    {
        return get() && type == dtype() ? *this : from(clb_cast, get(), type);
    }

    /* Overwrites the elements from a tensor that broadcasts to this one, or from a number. */
    template <class Source> const Tensor &copy_(const Source &source) const;

    /* Assigning to a view, as in x[0] = y, would change no element, so it does not compile. */
    Tensor(const Tensor &) = default;
    Tensor(Tensor &&) = default;
    Tensor &operator=(const Tensor &) & = default;
    Tensor &operator=(Tensor &&) & = default;
    ~Tensor() = default;

private:
    explicit Tensor(clb_tensor *owned) noexcept : Handle(owned)
    {
    }

    template <class T> size_t bytes_of(size_t count) const
    {
        if (get() && dtype() != dtype_of<T>())
            throw Error(CLB_ERROR_DTYPE, std::string("the tensor is ") + clb_dtype_name(dtype()) +
                                             ", but the memory is " +
                                             clb_dtype_name(dtype_of<T>()));
        return count * sizeof(T);
    }

    /* Whether the only element is within the range of T. A fraction may be cut off. */
    template <class T> bool fits() const
    {
        using Limits = std::numeric_limits<T>;
        double x = 0;
        check(clb_tensor_item(&x, get()));
        if constexpr (std::is_floating_point_v<T>)
            return !std::isfinite(x) || std::abs(x) <= static_cast<double>((Limits::max)());
        else if (dtype() == CLB_UINT64) /* which a double would round */
            return to_vector<uint64_t>()[0] <= static_cast<uint64_t>((Limits::max)());
        else
            return std::trunc(x) >= static_cast<double>(Limits::lowest()) &&
                   x < std::ldexp(1.0, Limits::digits);
    }

    template <class Function> Tensor with(Function function, const Dims &dims) const
    {
        return from(function, get(), dims.size(), dims.data());
    }
    Dims per_dimension(const int64_t *first) const
    {
        return std::vector<int64_t>(first, first + ndim());
    }
};

inline std::ostream &operator<<(std::ostream &stream, const Tensor &t)
{
    return stream << t.str();
}

/* An operand that a text may write, in place; see CLB_INOUT. It borrows the tensor. */
inline clb_operand inout(const Tensor &t)
{
    return CLB_INOUT(t.get());
}
inline std::vector<clb_operand> inout(const std::vector<Tensor> &tensors)
{
    std::vector<clb_operand> all(tensors.size());
    for (size_t i = 0; i < all.size(); i++)
        all[i] = inout(tensors[i]);
    return all;
}

namespace detail
{

/* The operands of a call, and the parts that the complex ones borrow. */
class Operands : public std::vector<clb_operand>
{
public:
    Operands() = default;
    Operands(Operands &&) = default; /* a copy would borrow from the original */

    template <class T> void add(const T &value)
    {
        if constexpr (std::is_base_of_v<Tensor, T>) {
            push_back(clb_operand_tensor(value.get()));
        } else if constexpr (is_complex<T>) {
            parts_.push_front({value.real(), value.imag()});
            push_back(clb_operand_complex(parts_.front().data()));
        } else {
            push_back(CLB_ARG(value));
        }
    }

    template <class T> void add_items(const T &value)
    {
        add(value);
    }
    template <class T> void add_items(const std::vector<T> &values)
    {
        static_assert(!std::is_arithmetic_v<T> && !is_complex<T>,
                      "make a tensor of a vector of numbers");
        for (const T &value : values)
            add_items(value);
    }

private:
    std::forward_list<std::array<double, 2>> parts_;
};

template <class... Args> Operands operands(const Args &...args)
{
    Operands all;
    all.reserve(sizeof...(args));
    (all.add(args), ...);
    return all;
}

/* The operands of a text, where a vector stands for its items. */
template <class... Args> Operands flattened(const Args &...args)
{
    Operands all;
    all.reserve(sizeof...(args));
    (all.add_items(args), ...);
    return all;
}

template <class T> constexpr bool is_tensor = std::is_base_of_v<Tensor, T>;
template <class T>
constexpr bool is_operand = is_tensor<T> || std::is_arithmetic_v<T> || is_complex<T>;

/* Tensor, if A and B suit an operator. */
template <class A, class B>
using Result =
    std::enable_if_t<is_operand<A> && is_operand<B> && (is_tensor<A> || is_tensor<B>), Tensor>;

/* Calls a C function that fills an array of `count` tensors. */
template <class Function, class... Args>
std::vector<Tensor> make_many(size_t count, Function function, Args... args)
{
    std::vector<Tensor> tensors(count);
    std::vector<clb_tensor *> raw(count);
    check(function(count, raw.data(), args...));
    for (size_t i = 0; i < count; i++)
        tensors[i] = Tensor::adopt(raw[i]);
    return tensors;
}

} // namespace detail

/* Queues an expression of one result, on tensors and numbers: eval("x, w -> relu(x*w)", x, 2). */
template <class... Args> Tensor eval(const std::string &source, const Args &...args)
{
    const auto all = detail::flattened(args...);
    return Tensor::from(clb_eval, source.c_str(), all.size(), all.data());
}

/* The same for a text that has no result, and only writes: exec("x -> x[0] = 1", inout(x)). */
template <class... Args> void exec(const std::string &source, const Args &...args)
{
    const auto all = detail::flattened(args...);
    check(clb_eval(nullptr, source.c_str(), all.size(), all.data()));
}

/* Like eval, into `dst`, which may also be an operand. */
template <class... Args>
void eval_into(const Tensor &dst, const std::string &source, const Args &...args)
{
    const auto all = detail::flattened(args...);
    check(clb_eval_into(dst.get(), source.c_str(), all.size(), all.data()));
}

/* Queues one op of ops.h: apply(CLB_OP_TANH, x). */
template <class... Args> Tensor apply(clb_op op, const Args &...args)
{
    return Tensor::from(clb_apply, op, sizeof...(args), detail::operands(args...).data());
}

template <class Source> const Tensor &Tensor::copy_(const Source &source) const
{
    check(clb_copy_(get(), detail::operands(source)[0]));
    return *this;
}

/* A parsed expression, which may have several results, and gradients. */
class Expr : public detail::Handle<clb_expr, clb_expr_retain, clb_expr_release>
{
public:
    explicit Expr(const std::string &source) : Handle(make(clb_expr_parse, source.c_str()))
    {
    }

    /* Queues the results. */
    template <class... Args> std::vector<Tensor> operator()(const Args &...args) const
    {
        const auto all = detail::flattened(args...);
        return detail::make_many(count(all), clb_expr_eval, get(), all.size(), all.data());
    }

    /* The same, into tensors that may also be operands: filter.into({picture, mask}, frame). */
    template <class... Args> void into(const std::vector<Tensor> &dsts, const Args &...args) const
    {
        const auto all = detail::flattened(args...);
        std::vector<clb_tensor *> raw(dsts.size());
        for (size_t i = 0; i < raw.size(); i++)
            raw[i] = dsts[i].get();
        check(clb_expr_eval_into(raw.size(), raw.data(), get(), all.size(), all.data()));
    }

    /* Queues the gradients of the sum of all results, for the operands at the positions `wrt`. */
    template <class... Args>
    std::vector<Tensor> grad(const std::vector<size_t> &wrt, const Args &...args) const
    {
        const auto all = detail::flattened(args...);
        const std::vector<clb_operand> ones(count(all), clb_operand_float(1));
        return detail::make_many(wrt.size(), clb_expr_vjp, get(), wrt.data(), all.size(),
                                 all.data(), ones.size(), ones.data());
    }

    /* Tells how it would run. */
    template <class... Args> std::string explain(const Args &...args) const
    {
        char *text = nullptr;
        const auto all = detail::flattened(args...);
        check(clb_expr_explain(&text, get(), all.size(), all.data(), CLB_EXPLAIN_PLAN));
        return detail::take_text(text);
    }

private:
    size_t count(const std::vector<clb_operand> &all) const
    {
        size_t results = clb_expr_result_count(get());
        if (results == 0)
            check(clb_expr_count_results(&results, get(), all.size(), all.data()));
        return results;
    }
};

/* The constructors of create.h. */
inline Tensor zeros(const Context &ctx, const Dims &shape, clb_dtype dtype = CLB_FLOAT32)
{
    return Tensor::from(clb_zeros, ctx.get(), dtype, shape.size(), shape.data());
}
inline Tensor ones(const Context &ctx, const Dims &shape, clb_dtype dtype = CLB_FLOAT32)
{
    return Tensor::from(clb_ones, ctx.get(), dtype, shape.size(), shape.data());
}
inline Tensor rand(const Context &ctx, const Dims &shape, uint64_t seed,
                   clb_dtype dtype = CLB_FLOAT32)
{
    return Tensor::from(clb_rand, ctx.get(), dtype, shape.size(), shape.data(), seed);
}
inline Tensor randn(const Context &ctx, const Dims &shape, uint64_t seed,
                    clb_dtype dtype = CLB_FLOAT32)
{
    return Tensor::from(clb_randn, ctx.get(), dtype, shape.size(), shape.data(), seed);
}

/* The operators have PyTorch's meaning, not C's: 1 / 2 is 0.5, and -1 % 3 is 2. Each is one
 * kernel. A compound assignment overwrites the elements, which shows in every view of them. */
#define CLB_DETAIL_OPERATOR(sign, op)                                                              \
    template <class A, class B> detail::Result<A, B> operator sign(const A &a, const B &b)         \
    {                                                                                              \
        return clb::apply(op, a, b);                                                               \
    }
#define CLB_DETAIL_ARITHMETIC(sign, op)                                                            \
    CLB_DETAIL_OPERATOR(sign, op)                                                                  \
    template <class B> detail::Result<Tensor, B> operator sign##=(const Tensor &a, const B &b)     \
    {                                                                                              \
        check(clb_apply_in_place(op, 2, detail::operands(a, b).data()));                           \
        return a;                                                                                  \
    }
CLB_DETAIL_ARITHMETIC(+, CLB_OP_ADD)
CLB_DETAIL_ARITHMETIC(-, CLB_OP_SUB)
CLB_DETAIL_ARITHMETIC(*, CLB_OP_MUL)
CLB_DETAIL_ARITHMETIC(/, CLB_OP_DIV)
CLB_DETAIL_ARITHMETIC(%, CLB_OP_REMAINDER)
CLB_DETAIL_ARITHMETIC(&, CLB_OP_BITWISE_AND)
CLB_DETAIL_ARITHMETIC(|, CLB_OP_BITWISE_OR)
CLB_DETAIL_ARITHMETIC(^, CLB_OP_BITWISE_XOR)
CLB_DETAIL_ARITHMETIC(<<, CLB_OP_BITWISE_LEFT_SHIFT)
CLB_DETAIL_ARITHMETIC(>>, CLB_OP_BITWISE_RIGHT_SHIFT)
CLB_DETAIL_OPERATOR(==, CLB_OP_EQ)
CLB_DETAIL_OPERATOR(!=, CLB_OP_NE)
CLB_DETAIL_OPERATOR(<, CLB_OP_LT)
CLB_DETAIL_OPERATOR(<=, CLB_OP_LE)
CLB_DETAIL_OPERATOR(>, CLB_OP_GT)
CLB_DETAIL_OPERATOR(>=, CLB_OP_GE)
#undef CLB_DETAIL_ARITHMETIC
#undef CLB_DETAIL_OPERATOR

inline Tensor operator-(const Tensor &t)
{
    return clb::apply(CLB_OP_NEG, t);
}
inline Tensor operator~(const Tensor &t)
{
    return clb::apply(CLB_OP_BITWISE_NOT, t);
}
inline Tensor operator!(const Tensor &t)
{
    return clb::apply(CLB_OP_LOGICAL_NOT, t);
}

} // namespace clb

#endif
