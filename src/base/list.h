/* Intrusive lists, from which an item is removed in constant time.
 *
 * A list is a pointer to its first item. An item has the members `next`, and `link`, which is the
 * address of the pointer that points to it. */
#ifndef CLBI_BASE_LIST_H
#define CLBI_BASE_LIST_H

#define CLBI_LIST_PUSH(list, item)                                                                 \
    do {                                                                                           \
        (item)->link = &(list);                                                                    \
        (item)->next = (list);                                                                     \
        if (list)                                                                                  \
            (list)->link = &(item)->next;                                                          \
        (list) = (item);                                                                           \
    } while (0)

#define CLBI_LIST_REMOVE(item)                                                                     \
    do {                                                                                           \
        *(item)->link = (item)->next;                                                              \
        if ((item)->next)                                                                          \
            (item)->next->link = (item)->link;                                                     \
    } while (0)

#endif
