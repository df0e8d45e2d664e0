/* Models: a program and its tensors in one file. */
#include "binding.hpp"

#include <clbroadcast/files.hpp>

using Model = Owner<clb::Model>;

static void load(Model *self, const Context &ctx, const nb::bytes &path)
{
    const char *name = path.c_str();
    new (self) Model(without_gil(
        [&] { return clb::Model(clb::Context::adopt(clb_context_retain(ctx.get())), name); }));
}

/* The inputs are tensors and integers. The model decides which of them it writes. */
static nb::list run_model(const Model &model, const nb::tuple &inputs)
{
    std::vector<clb_operand> operands;
    for (const nb::handle input : inputs)
        operands.push_back(nb::isinstance<Tensor>(input)
                               ? clb_operand_inout(nb::cast<const Tensor &>(input).get())
                               : clb_operand_int(nb::cast<int64_t>(input)));
    std::vector<clb::Tensor> outputs = without_gil([&] {
        return clb::detail::make_many(clb_model_output_count(model.get()), clb_model_run,
                                      model.get(), operands.size(), operands.data());
    });
    /* Another library reads its array without asking us, so a write to one does not stay queued. */
    const std::vector<clb_model_value> described = model->inputs();
    for (size_t i = 0; i < operands.size(); i++)
        if (described[i].is_written && clb_tensor_wraps_host(operands[i].as.tensor))
            run(clb_tensor_sync, operands[i].as.tensor);
    nb::list list;
    for (clb::Tensor &output : outputs)
        list.append(to_python(std::move(output)));
    return list;
}

static void save(const nb::bytes &path, const std::string &program, const std::string &signature,
                 const nb::tuple &tensors)
{
    std::vector<clb_tensor *> values;
    for (const nb::handle tensor : tensors)
        values.push_back(nb::cast<const Tensor &>(tensor).get());
    run(clb_model_save, path.c_str(), program.c_str(), signature.c_str(), values.size(),
        values.data());
}

void bind_models(nb::module_ &module)
{
    nb::class_<Model>(module, "Model")
        .def("__init__", load)
        .def("program", [](const Model &model) { return clb_model_program(model.get()); })
        .def("signature", [](const Model &model) { return clb_model_signature(model.get()); })
        .def("tensor", [](const Model &model,
                          const std::string &key) { return to_python(model->tensor(key)); })
        .def("run", run_model);
    module.def("save_model", save);
}
