/* The kernel itself, which gathers its arguments and calls `loop`. */

INLINE void start($parameters, const metadata *m, SCRATCH scratch *fast, index group, index item)
{
    operands o;
    o.m = m;
    o.group = (index)m->first_group + group;
    o.item = item;
    $each pointer:
        o.x$k = x$k + m->offset[$k];
    $each position:
        o.x$k = m->offset[$k];
    $each workspace:
        o.workspace = workspace;
    o.scratch = fast;
    loop(&o);
}

#if !LOCAL_SCRATCH
/* A masked load that takes no element does not bring its page in, and on x86 then costs as much as
 * hundreds of others, each time. So this brings in the page of the kernel's own constants. */
#if NATIVE
static __constant char first_constant = 1;
#endif

GENERATED_ONCE void work_item($parameters, const metadata *sent, index group, index item)
{
#if NATIVE
    (void)*(volatile __constant char *)&first_constant;
#endif
    const metadata m = *sent;
    scratch fast;
    start($arguments, &m, &fast, group, item);
}
#endif

#if NATIVE && !LOCAL_SCRATCH
$include loops/common/cpu_shares.cl

GENERATED_ONCE void run_groups($parameters, const metadata *m, index group, index groups)
{
    volatile __global shares *s = (volatile __global shares *)m->shares;
    const uint own = s ? find_own_share(s, (size_t)&group) : 0;
    while (!s || (group = take_group(s, own, groups)) >= 0) {
        work_item($arguments, m, group, 0);
        if (!s)
            return;
    }
}
#endif

#if METADATA_IN_BUFFER
#define METADATA_PARAMETER const __global metadata *sent
#else
#define METADATA_PARAMETER const metadata m
#endif

__kernel ATTRIBUTES void stage($parameters, METADATA_PARAMETER)
{
#if METADATA_IN_BUFFER
    const metadata m = *sent;
#endif
#if LOCAL_SCRATCH
    __local scratch fast; /* which only a kernel can declare */
    start($arguments, &m, &fast, get_group_id(0), get_local_id(0));
#elif NATIVE
    run_groups($arguments, &m, get_group_id(0), get_num_groups(0));
#else
    work_item($arguments, &m, get_group_id(0), get_local_id(0));
#endif
}
