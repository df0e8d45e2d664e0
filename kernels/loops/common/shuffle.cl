/* Shuffles. SHUFFLE_WIDTH neighbouring work-items are lanes that can read each other's values.
 *
 * Each vendor has a section here. The library runs it on a device before it trusts it there
 * (src/backend/opencl/proof.c), and otherwise the loops take their portable form. The twin gives
 * what the sections must, through local memory, so that any driver can test the loops that use
 * them. The numbers are those of clbi_shuffles. */

#define SHUFFLES_ARE_TWIN (SHUFFLES == 1)

#if SHUFFLES == 4
#define SUBGROUP_ATTRIBUTE __attribute__((intel_reqd_sub_group_size(SHUFFLE_WIDTH)))
#else
#define SUBGROUP_ATTRIBUTE
#endif

#if SHUFFLES == 5 /* OpenCL C 1.2 does not declare these */
uint __attribute__((overloadable, convergent)) sub_group_shuffle(uint, uint);
uint __attribute__((overloadable)) get_sub_group_local_id(void);
#endif

/* What lane `lane` holds in x. Every work-item of the group must call it. */
INLINE uint from_lane(uint x, uint lane, __local uint *twin)
{
    const uint id = get_local_id(0), first = id & -SHUFFLE_WIDTH;
#if SHUFFLES_ARE_TWIN
    barrier(CLK_LOCAL_MEM_FENCE);
    twin[id] = x;
    barrier(CLK_LOCAL_MEM_FENCE);
    return twin[first + lane];
#elif SHUFFLES == 2 && !defined(__x86_64__) && !defined(__aarch64__)
    __asm__ volatile("shfl.sync.idx.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(x) : "r"(first + lane));
    return x;
#elif SHUFFLES == 3
    return __builtin_amdgcn_ds_bpermute((first + lane) % 64 * 4, x);
#elif SHUFFLES == 4
    return intel_sub_group_shuffle(x, lane);
#elif SHUFFLES == 5
    /* A sub-group may be wider than SHUFFLE_WIDTH. */
    return sub_group_shuffle(x, (get_sub_group_local_id() & -SHUFFLE_WIDTH) + lane);
#else
#error these shuffles are for another vendor
#endif
}
