/* The attributes of a GPU-shaped kernel. A vendor's section may set its own sub-group size. */

#ifndef SUBGROUP_ATTRIBUTE
#ifdef INTEL_SUBGROUP
#define SUBGROUP_ATTRIBUTE __attribute__((intel_reqd_sub_group_size(INTEL_SUBGROUP)))
#else
#define SUBGROUP_ATTRIBUTE
#endif
#endif

#define ATTRIBUTES __attribute__((reqd_work_group_size(GROUP, 1, 1))) SUBGROUP_ATTRIBUTE
