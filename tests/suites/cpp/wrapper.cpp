/* What the manual's program does not show of clbroadcast.hpp: ownership, types and every operator.
 */
#include <clbroadcast/clbroadcast.hpp>

#include <iostream>

#define EXPECT(...) expect((__VA_ARGS__), #__VA_ARGS__)

using Integers = std::vector<int>;

static_assert(clb::dtype_of<bool>() == CLB_BOOL && clb::dtype_of<uint8_t>() == CLB_UINT8 &&
              clb::dtype_of<int16_t>() == CLB_INT16 && clb::dtype_of<uint32_t>() == CLB_UINT32 &&
              clb::dtype_of<long long>() == CLB_INT64 && clb::dtype_of<double>() == CLB_FLOAT64);
static_assert(!std::is_assignable_v<clb::Tensor, clb::Tensor>, "x[0] = y would do nothing");
static_assert(std::is_nothrow_move_constructible_v<clb::Tensor>);

static void expect(bool truth, const char *claim)
{
    if (!truth)
        throw std::logic_error(claim);
}

template <class Action> static clb_status status_of(Action action)
{
    try {
        action();
    } catch (const clb::Error &error) {
        return *error.what() ? error.status() : CLB_OK;
    }
    return CLB_OK;
}

static bool holds(const clb::Tensor &t, const Integers &values)
{
    return t.to_vector<int>() == values;
}

static void operators(const clb::Context &ctx)
{
    const clb::Tensor a(ctx, {2}, {7, -3});
    EXPECT(holds(a + 1, {8, -2}) && holds(1 - a, {-6, 4}) && holds(a * a, {49, 9}));
    EXPECT((a / 2).to_vector<float>() == std::vector<float>{3.5F, -1.5F} && holds(a % 4, {3, 1}));
    EXPECT(holds(a & 6, {6, 4}) && holds(a | 8, {15, -3}) && holds(a ^ 1, {6, -4}));
    EXPECT(holds(a << 1, {14, -6}) && holds(a >> 1, {3, -2}));
    EXPECT(holds(-a, {-7, 3}) && holds(~a, {-8, 2}) && holds(!a, {0, 0}));
    EXPECT(holds(a == 7, {1, 0}) && holds(a != 7, {0, 1}) && holds(a < 7, {0, 1}));
    EXPECT(holds(a <= 7, {1, 1}) && holds(a > -3, {1, 0}) && holds(a >= -3, {1, 1}));
    EXPECT((a > 0).to_vector<bool>() == std::vector<bool>{true, false});
    const clb::Tensor copy = a.clone();
    a.flip({0}) *= a;
    EXPECT(holds(a, {-21, -21}) && holds(copy, {7, -3}));
    clb::eval_into(a, "a, b -> a + b", a, copy);
    EXPECT(holds(a, {-14, -24}));
}

static void shapes(const clb::Context &ctx)
{
    const std::array<int64_t, 6> values = {0, 1, 2, 3, 4, (INT64_C(1) << 60) + 1};
    const clb::Tensor x(ctx, {values.size() / 3, 3}, values);
    EXPECT(x.shape() == clb::Dims{2, 3} && x.permute({1, 0}).strides() == clb::Dims{1, 3});
    EXPECT(x[1][-1].item<int64_t>() == values[5] && holds(x[0].slice(0, 0, 3, 2), {0, 2}));
    EXPECT(x.view({-1}).unsqueeze(0).expand({4, -1}).reshape({3, 8}).numel() == 24);
    EXPECT(clb::ones(ctx, {}).ndim() == 0 && clb::zeros(ctx, x.shape()).shape() == x.shape());
    EXPECT(clb::zeros(ctx, {0}).to_vector<float>().empty());
    EXPECT(clb::Expr("x -> x.unbind(1)")(x).size() == 3);
    EXPECT(clb::Expr("x -> x.topk(2)")(x).size() == 2);
}

static void a_frame_loop(const clb::Context &ctx)
{
    std::array<uint8_t, 6> camera = {}; /* two rows of two pixels, with a gap after each */
    std::vector<float> picture(4);
    const float gain[] = {2};
    const clb::Tensor frame = clb::Tensor::wrap(ctx, {2, 2}, camera.data(), {3, 1});
    const clb::Tensor shown = clb::Tensor::wrap(ctx, {2, 2}, picture);
    const clb::Tensor scale = clb::Tensor::wrap(ctx, {}, gain);
    const clb::Tensor total = clb::zeros(ctx, {2, 2}), brightest = clb::zeros(ctx, {});
    const clb::Expr filter("x, total, scale -> total += x; total*scale, x.amax()");
    for (uint8_t i = 1; i <= 2; i++) {
        camera = {i, 0, 99, 0, 5, 99};
        filter.into({shown, brightest}, frame, clb::inout(total), scale);
        shown.sync();
    }
    EXPECT(picture == std::vector<float>{6, 0, 0, 20} && brightest.item() == 5);
    EXPECT(status_of([&] { scale.copy_(1); }) == CLB_ERROR_ARGUMENT);
    EXPECT(status_of([&] { clb::Tensor::wrap(ctx, {5}, picture); }) == CLB_ERROR_ARGUMENT);

    float row[2] = {7, 8};
    total[0].write(row);
    clb::exec("x, i -> x[i] += 1", clb::inout(total), 1);
    total.select(1, 0).read(row);
    EXPECT(row[0] == 7 && row[1] == 1);
    EXPECT(status_of([&] { total.read(row); }) == CLB_ERROR_ARGUMENT);
    EXPECT(status_of([&] { total.write(Integers(4)); }) == CLB_ERROR_DTYPE);

    const std::vector<clb::Tensor> state = {clb::ones(ctx, {1}), clb::ones(ctx, {1})};
    EXPECT(clb::Expr("a, b, n -> a *= n; b -= a")(clb::inout(state), 3).empty());
    EXPECT(holds(clb::eval("a, b -> cat([a, b])", state), {3, -2}));
}

static void failures(const clb::Context &ctx)
{
    const clb::Tensor x = clb::ones(ctx, {2});
    EXPECT(status_of([&] { clb::Tensor(ctx, {3}, {1, 2}); }) == CLB_ERROR_ARGUMENT);
    EXPECT(status_of([&] { x.item(); }) == CLB_ERROR_SHAPE);
    EXPECT(status_of([&] { (x[0] * 3e9).item<int>(); }) == CLB_ERROR_DTYPE);
    EXPECT(status_of([&] { (x[0] * NAN).item<int64_t>(); }) == CLB_ERROR_DTYPE);
    EXPECT(status_of([&] { clb::Tensor(ctx, {}, {UINT64_MAX}).item<int64_t>(); }) ==
           CLB_ERROR_DTYPE);
    EXPECT((x[0] * 255.5).item<uint8_t>() == 255 && (x[0] * -128).item<int8_t>() == -128);
    EXPECT(status_of([&] { (void)(x & x); }) == CLB_ERROR_DTYPE);
    EXPECT(status_of([&] { clb::eval("x -> x +", x); }) == CLB_ERROR_SYNTAX);
    EXPECT(status_of([&] { (void)(x + clb::Tensor()); }) == CLB_ERROR_ARGUMENT);
    EXPECT(status_of([] { clb::Tensor().item(); }) == CLB_ERROR_ARGUMENT);
    EXPECT(status_of([] { clb::Context("no such device"); }) == CLB_ERROR_NO_DEVICE);
}

static void generator(const clb::Context &ctx)
{
    const clb::Tensor x = clb::ones(ctx, {8});
    const auto draw = [&] { return clb::eval("x -> rand_like(x)", x).to_vector<float>(); };
    ctx.seed(7);
    const std::vector<float> first = draw();
    const clb_generator saved = ctx.generator();
    const std::vector<float> second = draw();
    ctx.set_generator(saved);
    EXPECT(saved.seed == 7 && second != first && draw() == second);
}

static void ownership(const clb::Context &ctx)
{
    EXPECT(ctx.stats().live_tensors == 0); /* the calls above, failed ones too, have left none */
    clb::Tensor x = clb::ones(clb::Context(), {2});
    x = x + x;
    std::vector<clb::Tensor> copies(3, x);
    x = clb::Tensor::adopt(copies[0].release());
    copies.clear();
    EXPECT(holds(x, {2, 2}) && x.context().stats().live_tensors == 1);
}

static void complex_numbers()
{
    using z = std::complex<float>;
    const clb::Tensor a(clb::Context("ref"), {2}, std::vector<z>{{1, 2}, {3, -1}});
    EXPECT(a.dtype() == CLB_COMPLEX64);
    a *= z(0, 1);
    EXPECT((a + std::complex<double>(1, 1)).to_vector<z>() == std::vector<z>{{-1, 2}, {2, 4}});
    EXPECT(clb::eval("a, w -> a.conj().sum() * w", a, z(0, 2)).item<z>() == z(8, -2));
    const double parts[] = {0, -1};
    EXPECT(clb::eval("a, w -> a[0] * w", a, clb_operand_complex(parts)).item<z>() == z(1, 2));
}

int main()
{
    try {
        const clb::Context ctx;
        operators(ctx);
        shapes(ctx);
        a_frame_loop(ctx);
        failures(ctx);
        generator(ctx);
        complex_numbers();
        ownership(ctx);
    } catch (const std::exception &error) {
        std::cerr << "failed: " << error.what() << '\n';
        return 1;
    }
}
