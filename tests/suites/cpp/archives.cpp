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

int main(int argc, char **argv)
{
    try {
        return argc == 2 && saves_and_loads(argv[1]) ? 0 : 1;
    } catch (const std::exception &error) {
        std::cerr << "failed: " << error.what() << '\n';
        return 1;
    }
}
