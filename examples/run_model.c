/* Runs an exported model with one input and one output: run_model MODEL IN.npy OUT.npy */
#include <clbroadcast/clbroadcast.h>
#include <clbroadcast/files.h>

#include <stdio.h>

static clb_status run_model(const char *path, const char *in, const char *out)
{
    CLB_AUTO(clb_context) *ctx = NULL;
    CLB_AUTO(clb_model) *model = NULL;
    CLB_AUTO(clb_tensor) *x = NULL, *y = NULL;
    CLB_TRY(clb_context_create(&ctx, NULL, NULL));
    CLB_TRY(clb_model_load(&model, ctx, path));
    CLB_TRY(clb_npy_load(&x, ctx, in));
    CLB_TRY(clb_model_run(1, &y, model, CLB_ARGS(x)));
    return clb_npy_save(out, y);
}

int main(int argc, char **argv)
{
    if (argc == 4 && run_model(argv[1], argv[2], argv[3]) == CLB_OK)
        return 0;
    (void)fprintf(stderr, "%s\n", argc == 4 ? clb_last_error() : "usage: run_model MODEL IN OUT");
    return 1;
}
