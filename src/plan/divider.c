/* The constants that replace a division. */
#include "plan/divider.h"

clbi_divider clbi_divider_make(uint64_t divisor, int bits)
{
    clbi_divider divider = {0, 0};
    while ((UINT64_C(1) << divider.shift) < divisor)
        divider.shift++;

    /* magic = floor(2^bits * (2^shift - divisor) / divisor) + 1, by long division. */
    uint64_t remainder = (UINT64_C(1) << divider.shift) - divisor;
    for (int bit = 0; bit < bits; bit++) {
        remainder *= 2;
        divider.magic = divider.magic * 2 + (remainder >= divisor);
        remainder -= remainder >= divisor ? divisor : 0;
    }
    divider.magic++;
    return divider;
}
