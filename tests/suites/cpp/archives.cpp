/* files.hpp. The argument is the path of a file to make. */
#include <clbroadcast/files.hpp>

#include <iostream>

static bool saves_and_loads(const std::string &path)
{
    const clb::Context ctx;
    const clb::Tensor weight(ctx, {1, 2}, {1.5F, -2.F});
    clb::save_safetensors(path, {{"weight", weight}, {"step", clb::Tensor(ctx, {}, {7})}});
    clb::Archive opened(path);
    const clb::Archive archive = std::move(opened);
    const std::vector<std::string> keys = archive.keys();
    bool passes = keys == std::vector<std::string>{"step", "weight"} &&
                  archive.dtype("step") == CLB_INT32 &&
                  archive.shape("weight") == clb::Dims{1, 2} &&
                  archive.load(ctx, "weight").to_vector<float>() == weight.to_vector<float>();
    try {
        archive.load(ctx, "bias");
        passes = false;
    } catch (const clb::Error &error) {
        passes &= error.status() == CLB_ERROR_ARGUMENT;
    }
    return passes;
}

static bool runs_a_model(const std::string &path)
{
    const clb::Context ctx;
    const clb::Tensor total(ctx, {}, {10.F});
    clb_tensor *const stored = total.get();
    clb::check(clb_model_save(path.c_str(), "x, total -> total += x.sum(); x * total, -x", R"({
        "inputs": [{"name": "x", "dtype": "float32", "shape": ["n"]}],
        "outputs": [{"name": "y", "dtype": "float32", "shape": ["n"]},
                    {"name": "z", "dtype": "float32", "shape": ["n"]}],
        "tensors": [{"name": "total", "dtype": "float32", "shape": [], "written": true}]})",
                              1, &stored));
    clb::Model loaded(ctx, path);
    const clb::Model model = std::move(loaded);
    const std::vector<clb::Tensor> outputs = model(clb::Tensor(ctx, {2}, {1.F, 2.F}));
    return outputs.size() == 2 && outputs[0].to_vector<float>() == std::vector<float>{13, 26} &&
           model.tensor("total").item<int>() == 13 && model.inputs().at(0).shape[0] == -1 &&
           model.outputs().at(1).name == std::string("z");
}

int main(int argc, char **argv)
{
    try {
        return argc == 2 && saves_and_loads(argv[1]) && runs_a_model(argv[1]) ? 0 : 1;
    } catch (const std::exception &error) {
        std::cerr << "failed: " << error.what() << '\n';
        return 1;
    }
}
