/* files.h for C++17: models, safetensors and .npz files. Link clbroadcast::files. See docs/cpp.md.
 */
#ifndef CLBROADCAST_FILES_HPP
#define CLBROADCAST_FILES_HPP

#include <clbroadcast/clbroadcast.hpp>
#include <clbroadcast/files.h>

#include <map>

namespace clb
{

/* An open file of named tensors. It can be moved, and one thread at a time may use it. */
class Archive
{
public:
    explicit Archive(const std::string &path)
    {
        clb_archive *archive = nullptr;
        check(clb_archive_open(&archive, path.c_str()));
        raw_.reset(archive);
    }

    /* Lends the C handle. */
    clb_archive *get() const noexcept
    {
        return raw_.get();
    }

    /* In the order in which their tensors are stored. */
    std::vector<std::string> keys() const
    {
        std::vector<std::string> all(clb_archive_count(get()));
        for (size_t i = 0; i < all.size(); i++)
            all[i] = clb_archive_key(get(), i);
        return all;
    }

    /* These two read no element. */
    clb_dtype dtype(const std::string &key) const
    {
        return info(key).dtype;
    }
    Dims shape(const std::string &key) const
    {
        const clb_archive_info found = info(key);
        return std::vector<int64_t>(found.shape, found.shape + found.ndim);
    }

    /* Waits. The tensor outlives the archive. */
    Tensor load(const Context &ctx, const std::string &key) const
    {
        return Tensor::from(clb_archive_load, ctx.get(), get(), key.c_str());
    }

private:
    clb_archive_info info(const std::string &key) const
    {
        clb_archive_info found{};
        found.struct_size = sizeof found;
        check(clb_archive_get_info(&found, get(), key.c_str()));
        return found;
    }

    std::unique_ptr<clb_archive, void (*)(clb_archive *)> raw_{nullptr, clb_archive_release};
};

/* Writes a file that holds just these tensors. A failure leaves an earlier file intact. Waits. */
inline void save_safetensors(const std::string &path, const std::map<std::string, Tensor> &tensors)
{
    std::vector<const char *> keys;
    std::vector<clb_tensor *> values;
    for (const auto &[key, tensor] : tensors) {
        keys.push_back(key.c_str());
        values.push_back(tensor.get());
    }
    check(clb_safetensors_save(path.c_str(), keys.size(), keys.data(), values.data()));
}

/* A model that Python's clb.export wrote. It can be moved. */
class Model
{
public:
    /* Waits. */
    Model(const Context &ctx, const std::string &path)
    {
        clb_model *model = nullptr;
        check(clb_model_load(&model, ctx.get(), path.c_str()));
        raw_.reset(model);
    }

    /* Lends the C handle. */
    clb_model *get() const noexcept
    {
        return raw_.get();
    }

    /* Queues the outputs. It takes all the inputs, in their order. */
    template <class... Args> std::vector<Tensor> operator()(const Args &...args) const
    {
        const auto all = detail::flattened(args...);
        return detail::make_many(clb_model_output_count(get()), clb_model_run, get(), all.size(),
                                 all.data());
    }

    /* What these point to lives as long as the model. */
    std::vector<clb_model_value> inputs() const
    {
        return values(clb_model_input_count(get()), clb_model_get_input);
    }
    std::vector<clb_model_value> outputs() const
    {
        return values(clb_model_output_count(get()), clb_model_get_output);
    }

    /* A weight or a buffer. The next call sees a write to it. */
    Tensor tensor(const std::string &key) const
    {
        clb_tensor *found = clb_model_tensor(get(), key.c_str());
        if (!found)
            throw Error(CLB_ERROR_ARGUMENT, "the model has no tensor '" + key + "'");
        return Tensor::adopt(clb_tensor_retain(found));
    }

private:
    template <class Getter> std::vector<clb_model_value> values(size_t count, Getter getter) const
    {
        std::vector<clb_model_value> all(count);
        for (size_t i = 0; i < count; i++) {
            all[i].struct_size = sizeof all[i];
            check(getter(&all[i], get(), i));
        }
        return all;
    }

    std::unique_ptr<clb_model, void (*)(clb_model *)> raw_{nullptr, clb_model_release};
};

} // namespace clb

#endif
