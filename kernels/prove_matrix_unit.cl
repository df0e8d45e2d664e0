/* The proof of a matrix unit. It follows matrix_unit.cl. Each sub-group has four squares of halves:
 * a right and a left factor that lie along the depth, and two that lie across it. It adds up the two
 * products, and writes them after all the squares. */
#define SQUARE (SIDE * SIDE)
#define HALVES_IN_GROUP (GROUP / UNIT_LANES * 4 * SQUARE)

__kernel ATTRIBUTES void stage(__global uint4 *data)
{
    __local uint4 copy[HALVES_IN_GROUP / 8];
    for (int i = get_local_id(0); i < HALVES_IN_GROUP / 8; i += GROUP)
        copy[i] = data[i];
    barrier(CLK_LOCAL_MEM_FENCE);

    const int unit = get_local_id(0) / UNIT_LANES;
    union { float8 vector; float element[8]; } sums = {(float8)0};
    UNROLLED for (int way = 0; way < 2; way++) {
        const __local ushort *squares = (const __local ushort *)copy + (4 * unit + 2 * way) * SQUARE;
        fragment left, right;
        load_fragment(&right, RIGHT, squares, SIDE, way == 0);
        load_fragment(&left, LEFT, squares + SQUARE, SIDE, way == 0);
        sums.vector = multiply_fragments(&left, &right, sums.vector);
    }
    __global float *result = (__global float *)(data + HALVES_IN_GROUP / 8) + unit * SQUARE;
    UNROLLED for (int e = 0; e < 8; e++)
        result[sum_line(e) * SIDE + sum_column(e)] = sums.element[e];
}
