/* A two-layer network inside a program that already has its OpenCL queue and buffers. CLBlast does
 * the matrix products; between them, one kernel adds the bias and applies gelu in place. */
#include <clbroadcast/clbroadcast.h>
#include <clbroadcast/opencl.h>

#include <clblast_c.h>
#include <math.h>
#include <stdio.h>

enum { BATCH = 8, INPUTS = 12, HIDDEN = 20, OUTPUTS = 4 };

static float x[BATCH * INPUTS], w1[INPUTS * HIDDEN], b1[HIDDEN], w2[HIDDEN * OUTPUTS];
static float h[BATCH * HIDDEN], y[BATCH * OUTPUTS];

/* All that clbroadcast adds to the program. It copies nothing, and waits for nothing. */
static clb_status bias_and_gelu(clb_context *ctx, cl_mem hidden_buffer, cl_mem bias_buffer)
{
    CLB_AUTO(clb_tensor) *hidden = NULL;
    CLB_AUTO(clb_tensor) *bias = NULL;
    CLB_TRY(clb_opencl_wrap_buffer(&hidden, ctx, CLB_FLOAT32, CLB_DIMS(BATCH, HIDDEN), NULL,
                                   hidden_buffer, 0, NULL));
    CLB_TRY(clb_opencl_wrap_buffer(&bias, ctx, CLB_FLOAT32, CLB_DIMS(HIDDEN), NULL, bias_buffer, 0,
                                   NULL));
    return clb_eval_into(hidden, "h, b -> gelu(h + b)", CLB_ARGS(hidden, bias));
}

/* c (BATCH, n) = a (BATCH, k) @ b (k, n) */
static bool multiply(cl_command_queue queue, cl_mem c, cl_mem a, cl_mem b, size_t k, size_t n)
{
    return CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, BATCH, n, k,
                        1, a, 0, k, b, 0, n, 0, c, 0, n, &queue, NULL) == CLBlastSuccess;
}

static bool run_network(cl_context context, cl_command_queue queue)
{
    const cl_mem_flags flags = CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR;
    enum { X, W1, B1, H, W2, Y, BUFFERS };
    cl_mem on_device[BUFFERS] = {
        [X] = clCreateBuffer(context, flags, sizeof x, x, NULL),
        [W1] = clCreateBuffer(context, flags, sizeof w1, w1, NULL),
        [B1] = clCreateBuffer(context, flags, sizeof b1, b1, NULL),
        [H] = clCreateBuffer(context, flags, sizeof h, h, NULL),
        [W2] = clCreateBuffer(context, flags, sizeof w2, w2, NULL),
        [Y] = clCreateBuffer(context, flags, sizeof y, y, NULL),
    };
    CLB_AUTO(clb_context) *ctx = NULL;
    const bool done =
        clb_opencl_adopt_queue(&ctx, queue, NULL) == CLB_OK &&
        multiply(queue, on_device[H], on_device[X], on_device[W1], INPUTS, HIDDEN) &&
        bias_and_gelu(ctx, on_device[H], on_device[B1]) == CLB_OK &&
        multiply(queue, on_device[Y], on_device[H], on_device[W2], HIDDEN, OUTPUTS) &&
        clEnqueueReadBuffer(queue, on_device[Y], CL_TRUE, 0, sizeof y, y, 0, NULL, NULL) == 0;
    for (int i = 0; i < BUFFERS; i++)
        clReleaseMemObject(on_device[i]);
    return done;
}

static double expected(int row, int column)
{
    double total = 0;
    for (int j = 0; j < HIDDEN; j++) {
        double sum = b1[j];
        for (int i = 0; i < INPUTS; i++)
            sum += x[row * INPUTS + i] * w1[i * HIDDEN + j];
        total += sum / 2 * (1 + erf(sum / sqrt(2))) * w2[j * OUTPUTS + column];
    }
    return total;
}

static void fill(float *values, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof *values; i++)
        values[i] = sinf((float)(i * i + bytes));
}

/* The program would choose its device in its own way; a selector is the shortest. */
static cl_device_id choose_device(void)
{
    CLB_AUTO(clb_context) *ctx = NULL;
    return clb_context_create(&ctx, NULL, NULL) == CLB_OK ? clb_opencl_device(ctx) : NULL;
}

int main(void)
{
    fill(x, sizeof x);
    fill(w1, sizeof w1);
    fill(b1, sizeof b1);
    fill(w2, sizeof w2);

    cl_device_id device = choose_device();
    cl_context context = device ? clCreateContext(NULL, 1, &device, NULL, NULL, NULL) : NULL;
    cl_command_queue queue = context ? clCreateCommandQueue(context, device, 0, NULL) : NULL;
    if (!queue || !run_network(context, queue)) {
        fprintf(stderr, "%s\n", *clb_last_error() ? clb_last_error() : "OpenCL or CLBlast failed");
        return 1;
    }
    CLBlastClearCache();
    clReleaseCommandQueue(queue);
    clReleaseContext(context);

    int wrong = 0;
    for (int i = 0; i < BATCH * OUTPUTS; i++) {
        printf("%9.4f%c", y[i], (i + 1) % OUTPUTS ? ' ' : '\n');
        wrong += !(fabs(y[i] - expected(i / OUTPUTS, i % OUTPUTS)) < 1e-4);
    }
    return wrong != 0;
}
