// A user's C++ program, with standard containers and smart pointers around the C interface.
#include <clbroadcast/clbroadcast.h>

#include <cmath>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <vector>

namespace
{

using tensor = std::unique_ptr<clb_tensor, decltype(&clb_tensor_release)>;

void check(clb_status status)
{
    if (status != CLB_OK)
        throw std::runtime_error(clb_last_error());
}

tensor upload(clb_context *ctx, const std::vector<int64_t> &shape, const std::vector<float> &data)
{
    clb_tensor *made = nullptr;
    check(clb_tensor_from_host(&made, ctx, CLB_FLOAT32, shape.size(), shape.data(), data.data(),
                               data.size() * sizeof(float)));
    return {made, clb_tensor_release};
}

size_t count_wrong_values()
{
    const std::vector<float> pixels{-3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8};
    const std::vector<float> weights{0.25f, -0.5f, 0.125f};
    CLB_AUTO(clb_context) *ctx = nullptr;
    check(clb_context_create(&ctx, nullptr, nullptr));
    const tensor x = upload(ctx, {1, 3, 2, 2}, pixels);
    const tensor w = upload(ctx, {3, 1, 1}, weights);

    CLB_AUTO(clb_tensor) *y = nullptr, *flat = nullptr;
    check(clb_eval(&y, "x, w, b -> sigmoid(x*w + b)", CLB_ARGS(x.get(), w.get(), 0.5)));
    check(clb_sub_(y, 0.5));
    check(clb_view(&flat, y, CLB_DIMS(-1)));
    std::vector<float> values(pixels.size());
    check(clb_tensor_read(values.data(), values.size() * sizeof(float), flat));

    size_t wrong = 0;
    for (size_t i = 0; i < values.size(); i++) {
        const double expected = std::tanh((pixels[i] * weights[i / 4] + 0.5) / 2) / 2;
        wrong += !(std::abs(values[i] - expected) < 1e-5);
    }
    std::cout << "  C++: " << values.size() - wrong << " of " << values.size()
              << " values are right\n";
    return wrong;
}

} // namespace

int main()
{
    try {
        return count_wrong_values() != 0;
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
