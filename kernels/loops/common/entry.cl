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
GENERATED_ONCE void work_item($parameters, const metadata *sent, index group, index item)
{
    const metadata m = *sent;
    scratch fast;
    start($arguments, &m, &fast, group, item);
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
#else
    work_item($arguments, &m, get_group_id(0), get_local_id(0));
#endif
}
