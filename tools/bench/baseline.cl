/* The kernels that the library is measured against. The host defines VECTOR and RUN, the count of
 * vectors that one work-item walks. */

#if defined(__has_builtin)
#if __has_builtin(__builtin_nontemporal_store)
#define STREAM(value, address) __builtin_nontemporal_store(value, address)
#endif
#endif
#ifndef STREAM
#define STREAM(value, address) (*(address) = (value))
#endif

#define FOR_RUN(i) for (size_t i = get_global_id(0) * RUN, end = i + RUN; i < end; i++)

kernel void copy_plain(global VECTOR *restrict out, global const VECTOR *restrict in)
{
    FOR_RUN(i) out[i] = in[i];
}

kernel void copy_streaming(global VECTOR *restrict out, global const VECTOR *restrict in)
{
    FOR_RUN(i) STREAM(in[i], out + i);
}

kernel void fill_plain(global VECTOR *out)
{
    FOR_RUN(i) out[i] = (VECTOR)1.5f;
}

kernel void fill_streaming(global VECTOR *out)
{
    FOR_RUN(i) STREAM((VECTOR)1.5f, out + i);
}

/* A matrix plus its first row, as a textbook broadcasts: each work-item turns its position into
 * indices with / and %, and those into offsets with the strides. */
kernel void dividing(global float *restrict out, global const float *restrict in, uint columns,
                     uint4 strides)
{
    const uint position = get_global_id(0);
    const uint row = position / columns;
    const uint column = position % columns;
    out[position] =
        in[row * strides.s0 + column * strides.s1] + in[row * strides.s2 + column * strides.s3];
}

/* The least that can be called a + b: one element, of three buffers that are set once. */
kernel void bare_launch(global float *restrict out, global const float *a, global const float *b)
{
    out[0] = a[0] + b[0];
}
