/* A user's C program that saves a tensor in a safetensors file, and reads it back. */
#include <clbroadcast/clbroadcast.h>
#include <clbroadcast/files.h>

#include <stdio.h>
#include <string.h>

static clb_status round_trip(double *value)
{
    CLB_AUTO(clb_context) *ctx = NULL;
    CLB_AUTO(clb_tensor) *saved = NULL, *loaded = NULL;
    CLB_AUTO(clb_archive) *archive = NULL;
    CLB_TRY(clb_context_create(&ctx, "ref", NULL));
    CLB_TRY(clb_full(&saved, ctx, CLB_BFLOAT16, CLB_DIMS(1), CLB_ARG(1.5)));
    CLB_TRY(clb_safetensors_save("model.safetensors", CLB_NAMES("w"), &saved));
    CLB_TRY(clb_archive_open(&archive, "model.safetensors"));
    CLB_TRY(clb_archive_load(&loaded, ctx, archive, "w"));
    CLB_TRY(clb_tensor_item(value, loaded));
    return clb_archive_load(&(clb_tensor *){NULL}, ctx, archive, "absent");
}

int main(void)
{
    double value = 0;
    const clb_status status = round_trip(&value);
    printf("  files: read %g, and then: %s\n", value, clb_last_error());
    return !(value == 1.5 && status == CLB_ERROR_ARGUMENT && strstr(clb_last_error(), "absent"));
}
