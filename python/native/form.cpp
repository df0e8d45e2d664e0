/* Telling a call's form from its operands. Each argument adds a letter for its kind to the key, and
 * then whatever the text spells out. */
#include "form.hpp"

struct Reading {
    std::string key;
    bool has_tensor = false;
};

static void add_word(Reading &reading, char kind, int64_t word)
{
    reading.key.push_back(kind);
    reading.key.append(reinterpret_cast<const char *>(&word), sizeof word);
}

static bool add_text(Reading &reading, char kind, nb::handle text)
{
    Py_ssize_t size = 0;
    const char *characters = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
    if (!characters) {
        PyErr_Clear();
        return false;
    }
    add_word(reading, kind, size);
    reading.key.append(characters, static_cast<size_t>(size));
    return true;
}

static bool add_operand(Reading &reading, nb::handle value)
{
    clb_operand operand;
    if (!read_operand(operand, value))
        return false;
    reading.has_tensor |= operand.kind == CLB_OPERAND_TENSOR;
    reading.key.push_back(operand.kind == CLB_OPERAND_TENSOR ? 't' : 'n');
    return true;
}

/* Of tensors and integers. */
template <class Sequence>
static bool add_items(Reading &reading, nb::list &operands, char kind, nb::handle sequence)
{
    reading.key.push_back(kind);
    for (const nb::handle item : nb::borrow<Sequence>(sequence)) {
        int64_t integer = 0;
        if (PyLong_CheckExact(item.ptr()) && nb::try_cast(item, integer))
            add_word(reading, 'i', integer);
        else if (nb::isinstance<Tensor>(item) && add_operand(reading, item))
            operands.append(item);
        else
            return false;
    }
    reading.key.push_back(';');
    return true;
}

static bool add_argument(Reading &reading, nb::list &operands, nb::handle value)
{
    if (PyTuple_CheckExact(value.ptr()))
        return add_items<nb::tuple>(reading, operands, '(', value);
    if (PyList_CheckExact(value.ptr()))
        return add_items<nb::list>(reading, operands, '[', value);
    if (add_operand(reading, value)) {
        operands.append(value);
        return true;
    }
    /* A dtype is a str of a class of its own. */
    add_word(reading, 'c', reinterpret_cast<intptr_t>(value.type().ptr()));
    return value.is_none() || (PyUnicode_Check(value.ptr()) && add_text(reading, 's', value));
}

static Form finish(const Reading &reading, nb::tuple operands)
{
    return {nb::bytes(reading.key.data(), reading.key.size()), std::move(operands),
            reading.has_tensor};
}

Form form_of(const nb::tuple &args, const nb::dict &kwargs)
{
    /* Most calls have nothing but operands, and so need no new tuple. */
    Reading reading;
    size_t count = 0;
    while (count < args.size() && add_operand(reading, args[count]))
        count++;
    if (count == args.size() && kwargs.size() == 0)
        return finish(reading, args);

    nb::list operands;
    for (size_t i = 0; i < count; i++)
        operands.append(args[i]);
    bool is_usual = true;
    for (size_t i = count; i < args.size(); i++)
        is_usual = is_usual && add_argument(reading, operands, args[i]);
    for (const auto [name, value] : kwargs)
        is_usual =
            is_usual && add_text(reading, '=', name) && add_argument(reading, operands, value);
    return is_usual ? finish(reading, nb::tuple(operands)) : Form{nb::none(), nb::tuple(), false};
}
