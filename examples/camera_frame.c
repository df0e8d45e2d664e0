/* A camera's frame becomes a network's input in one kernel: crop, BGR to RGB, normalise, and write
 * channel by channel into one slot of a batch. */
#include "example.h"

enum { HEIGHT = 48, WIDTH = 70, PITCH = 256 }; /* each row is padded to PITCH bytes */
enum { TOP = 8, LEFT = 19, CROP = 32 };
enum { SLOTS = 4, SLOT = 2 };

static const float means[3] = {0.485F, 0.456F, 0.406F};
static const float deviations[3] = {0.229F, 0.224F, 0.225F};

static uint8_t pixels[HEIGHT][PITCH];

static clb_status ingest(clb_context *ctx, clb_tensor *slot, const clb_tensor *mean,
                         const clb_tensor *std)
{
    /* The tensor is the camera's own memory, padding and all, and the crop is a view of it. */
    const int64_t strides[] = {PITCH, 3, 1};
    CLB_AUTO(clb_tensor) *frame = NULL;
    CLB_AUTO(clb_tensor) *band = NULL;
    CLB_AUTO(clb_tensor) *crop = NULL;
    CLB_TRY(clb_tensor_wrap_host(&frame, ctx, CLB_UINT8, CLB_DIMS(HEIGHT, WIDTH, 3), strides,
                                 pixels, NULL));
    CLB_TRY(clb_slice(&band, frame, 0, TOP, TOP + CROP, 1));
    CLB_TRY(clb_slice(&crop, band, 1, LEFT, LEFT + CROP, 1));

    return clb_eval_into(slot,
                         "bgr, mean, std -> rgb = bgr[..., ::-1];"
                         "((rgb/255 - mean)/std).permute(2, 0, 1)",
                         CLB_ARGS(crop, mean, std));
}

static clb_status check_on_host(const clb_tensor *batch)
{
    static float values[SLOTS][3][CROP * CROP];
    CLB_TRY(clb_tensor_read(values, sizeof values, batch));
    int wrong = 0;
    for (int c = 0; c < 3; c++) {
        for (int i = 0; i < CROP * CROP; i++) {
            const uint8_t level = pixels[TOP + i / CROP][(LEFT + i % CROP) * 3 + (2 - c)];
            const float expected = ((float)level / 255 - means[c]) / deviations[c];
            for (int n = 0; n < SLOTS; n++)
                wrong += !(fabsf(values[n][c][i] - (n == SLOT ? expected : 0)) < 1e-5F);
        }
    }
    EXPECT(wrong == 0);
    return CLB_OK;
}

static clb_status camera_frame(clb_context *ctx)
{
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < PITCH; x++)
            pixels[y][x] = (uint8_t)(x * 7 + y * 13);

    CLB_AUTO(clb_tensor) *mean = NULL;
    CLB_AUTO(clb_tensor) *std = NULL;
    CLB_AUTO(clb_tensor) *batch = NULL;
    CLB_AUTO(clb_tensor) *slot = NULL;
    CLB_TRY(clb_tensor_from_host(&mean, ctx, CLB_FLOAT32, CLB_DIMS(3), means, sizeof means));
    CLB_TRY(
        clb_tensor_from_host(&std, ctx, CLB_FLOAT32, CLB_DIMS(3), deviations, sizeof deviations));
    CLB_TRY(clb_zeros(&batch, ctx, CLB_FLOAT32, CLB_DIMS(SLOTS, 3, CROP, CROP)));
    CLB_TRY(clb_select(&slot, batch, 0, SLOT));

    const uint64_t launched = stats(ctx).kernels_launched;
    CLB_TRY(ingest(ctx, slot, mean, std));
    EXPECT(stats(ctx).kernels_launched == launched + 1);

    CLB_TRY(show("the slot", slot));
    return check_on_host(batch);
}

int main(void)
{
    return run_example(camera_frame);
}
