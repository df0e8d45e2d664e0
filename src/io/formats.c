/* The table of file formats. */
#include "io/formats.h"

#include <ctype.h>
#include <string.h>

#define CONVERT "convert it in Python with "
#define SAVE_TENSORS "safetensors.torch.save_file"

/* The formats that take more than a magic string to recognise. */
enum { NPZ, SAFETENSORS, JSON, TEXT, PYTORCH };

static const clbi_format formats[] = {
    [NPZ] = {CLBI_FORMAT_NPZ, "a zip archive, such as an .npz", ".npz .zip ", NULL,
             "open it as an archive, from a regular file"},
    [SAFETENSORS] = {CLBI_FORMAT_SAFETENSORS, "a safetensors file", ".safetensors ", NULL,
                     "open it as an archive, from a regular file"},
    [JSON] = {CLBI_FORMAT_JSON, "JSON", ".json .jsonl ", NULL,
              CONVERT "numpy.save(OUT, json.load(open(FILE)))"},
    [TEXT] = {CLBI_FORMAT_TEXT, "plain text", ".txt .md ", NULL,
              CONVERT "numpy.save(OUT, numpy.loadtxt(FILE))"},
    [PYTORCH] = {CLBI_FORMAT_FOREIGN, "a PyTorch checkpoint", ".pt .pth .ckpt .pt2 ",
                 "\x80\x02\x8a\x0a\x6c\xfc\x9c",
                 CONVERT SAVE_TENSORS "(torch.load(FILE), OUT), or a lone tensor with numpy.save"},
    {CLBI_FORMAT_NPY, "a .npy file", ".npy ", "\x93NUMPY", "it has no keys, so load it whole"},
    {CLBI_FORMAT_FOREIGN, "raw data or a PyTorch checkpoint", ".bin .raw ", NULL,
     CONVERT "numpy.save(OUT, numpy.fromfile(FILE, DTYPE)) or " SAVE_TENSORS
             "(torch.load(FILE), OUT)"},
    {CLBI_FORMAT_FOREIGN, "a Python pickle", ".pkl .pickle .joblib ", "\x80\x04\x95",
     "if you trust it, " CONVERT "numpy.save(OUT, pickle.load(open(FILE, 'rb')))"},
    {CLBI_FORMAT_FOREIGN, "an ONNX model", ".onnx ", NULL,
     CONVERT "numpy.savez(OUT, **{t.name: onnx.numpy_helper.to_array(t) for t in "
             "onnx.load(FILE).graph.initializer})"},
    {CLBI_FORMAT_FOREIGN, "a GGUF model", ".gguf ", "GGUF",
     CONVERT "numpy.savez(OUT, **{t.name: gguf.dequantize(t.data, t.tensor_type) for t in "
             "gguf.GGUFReader(FILE).tensors})"},
    {CLBI_FORMAT_FOREIGN, "a TensorFlow or Keras model", ".keras .tflite .pb ", NULL,
     "convert its weights in Python with numpy.savez(OUT, *model.get_weights())"},
    {CLBI_FORMAT_FOREIGN, "a Flax checkpoint", ".msgpack ", NULL,
     CONVERT "flax.serialization.msgpack_restore and numpy.savez"},
    {CLBI_FORMAT_FOREIGN, "an HDF5 file", ".h5 .hdf5 .hdf ", "\x89HDF",
     CONVERT "numpy.save(OUT, h5py.File(FILE)[KEY])"},
    {CLBI_FORMAT_FOREIGN, "a NetCDF file", ".nc ", "CDF\x01",
     CONVERT "numpy.save(OUT, xarray.open_dataset(FILE)[KEY])"},
    {CLBI_FORMAT_FOREIGN, "a MATLAB file", ".mat ", "MATLAB ",
     CONVERT "numpy.save(OUT, scipy.io.loadmat(FILE)[KEY])"},
    {CLBI_FORMAT_FOREIGN, "a CSV table", ".csv .tsv ", NULL,
     CONVERT "numpy.save(OUT, numpy.loadtxt(FILE, delimiter=',')), given its delimiter"},
    {CLBI_FORMAT_FOREIGN, "a Parquet table", ".parquet ", "PAR1",
     CONVERT "numpy.save(OUT, pandas.read_parquet(FILE))"},
    {CLBI_FORMAT_FOREIGN, "an Arrow table", ".arrow .feather ", "ARROW1",
     CONVERT "numpy.save(OUT, pandas.read_feather(FILE))"},
    {CLBI_FORMAT_FOREIGN, "a spreadsheet", ".xlsx .xls .ods ", NULL,
     CONVERT "numpy.save(OUT, pandas.read_excel(FILE))"},
#define IMAGE(name, endings, magic)                                                                \
    {                                                                                              \
        CLBI_FORMAT_FOREIGN, name, endings, magic, CONVERT "numpy.save(OUT, PIL.Image.open(FILE))" \
    }
    IMAGE("a PNG image", ".png ", "\x89PNG"),
    IMAGE("a JPEG image", ".jpg .jpeg ", "\xff\xd8\xff"),
    IMAGE("a GIF image", ".gif ", "GIF8"),
    IMAGE("a TIFF image", ".tif .tiff ", "II*"),
    IMAGE("an image", ".bmp .webp .ppm .pgm .avif ", NULL),
    {CLBI_FORMAT_FOREIGN, "a sound file", ".wav .flac .mp3 .ogg ", NULL,
     CONVERT "numpy.save(OUT, soundfile.read(FILE)[0])"},
#define PACKED(name, endings, magic)                                                               \
    {                                                                                              \
        CLBI_FORMAT_FOREIGN, name, endings, magic, "unpack it first"                               \
    }
    PACKED("a gzip file", ".gz .tgz ", "\x1f\x8b\x08"),
    PACKED("a Zstandard file", ".zst ", "\x28\xb5\x2f\xfd"),
    PACKED("a packed file", ".tar .bz2 .xz .7z ", NULL),
    {CLBI_FORMAT_FOREIGN, "a document", ".pdf .svg .xml .yaml .yml ", NULL,
     "save the numbers with numpy.save"},
    {CLBI_FORMAT_FOREIGN, "a web page", ".html .htm ", "<!",
     "download the file itself, and not the page that shows it"},
    {CLBI_FORMAT_FOREIGN, "a Git LFS pointer", "", "version https://git-lfs", "run 'git lfs pull'"},
};

enum { FORMAT_COUNT = sizeof formats / sizeof *formats };

static bool ends_with(const char *path, size_t length, const char *ending, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (length < count || tolower((unsigned char)path[length - count + i]) != ending[i])
            return false;
    return true;
}

const clbi_format *clbi_format_by_ending(const char *path, size_t length)
{
    for (const clbi_format *format = formats; format < formats + FORMAT_COUNT; format++)
        for (const char *ending = format->endings; *ending; ending += strcspn(ending, " ") + 1)
            if (ends_with(path, length, ending, strcspn(ending, " ")))
                return format;
    return NULL;
}

const clbi_format *clbi_format_other_than(clbi_format_kind kind, const char *path)
{
    const clbi_format *format = clbi_format_by_ending(path, strlen(path));
    return format && format->kind != kind ? format : NULL;
}

static bool starts_with(const char *start, size_t count, const char *magic)
{
    return magic && count >= strlen(magic) && memcmp(start, magic, strlen(magic)) == 0;
}

/* torch.save writes a zip archive whose first member is its pickle. */
static bool is_pytorch_zip(const char *start, size_t count)
{
    enum { NAME_LENGTH_AT = 26, NAME_AT = 30 };
    static const char pickle[] = "/data.pkl";
    const size_t end = count > NAME_AT ? NAME_AT + (size_t)(unsigned char)start[NAME_LENGTH_AT] : 0;
    return end <= count && ends_with(start, end, pickle, sizeof pickle - 1);
}

static bool is_text(const char *start, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const unsigned char byte = (unsigned char)start[i];
        if ((byte < ' ' && !isspace(byte)) || byte == 0xff)
            return false;
    }
    return true;
}

static bool is_json_object(const char *start, size_t count)
{
    size_t at = starts_with(start, count, "\xef\xbb\xbf") ? 3 : 0;
    while (at < count && isspace((unsigned char)start[at]))
        at++;
    return at < count && start[at] == '{' && is_text(start, count);
}

const clbi_format *clbi_format_identify(const char *path, const char *start, size_t count)
{
    /* Safetensors has no magic string, and the header's length that comes first can look like
     * another format's. But its upper half is zero, and a JSON object follows it. */
    if (count > 8 && memcmp(start + 4, "\0\0\0\0{", 5) == 0)
        return &formats[SAFETENSORS];
    if (starts_with(start, count, "PK\3\4") || starts_with(start, count, "PK\5\6"))
        return &formats[is_pytorch_zip(start, count) ? PYTORCH : NPZ];
    if (is_json_object(start, count))
        return &formats[JSON];
    for (const clbi_format *format = formats; format < formats + FORMAT_COUNT; format++)
        if (starts_with(start, count, format->magic))
            return format;
    if (count == 0)
        return NULL;
    /* Had the file been what an ending such as .npy says, its bytes would have shown it. */
    const clbi_format *named = clbi_format_by_ending(path, strlen(path));
    if (named && (named->kind == CLBI_FORMAT_FOREIGN || named->kind == CLBI_FORMAT_JSON ||
                  named->kind == CLBI_FORMAT_TEXT))
        return named;
    return is_text(start, count) ? &formats[TEXT] : NULL;
}
