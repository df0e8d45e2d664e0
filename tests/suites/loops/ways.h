/* What the cross test crosses: the ways to reach an operand, and the ways to consume it.
 *
 * Each is a text over these operands, whose elements are small integers. Most results are therefore
 * exact, whatever the order of a sum.
 *
 *     x (B, R, C)    t (B, C, R)    y (B, R + 2, 2C + 2)    r (C)    c (R, 1)    u (5, C)    w (5)
 *     i (R), j (C), k (B, R, C): int64, from 0 to 4         m (B, R, C): bool
 */
#ifndef TESTS_LOOPS_WAYS_H
#define TESTS_LOOPS_WAYS_H

enum {
    WHOLE = 1,  /* it needs whole tensors, so streaming refuses it */
    SIDES = 2,  /* it has a dimension d, which may be -1 or -2 */
    ROUNDS = 4, /* it is not exact */
    CORE = 8    /* it stands for its kind: by default, only these are all crossed on a device */
};

typedef struct way {
    const char *text;
    unsigned flags;
} way;

/* Each broadcasts to (B, R, C), and has the dtype of x. */
static const way reaches[] = {
    /* Plain, broadcast and transposed. */
    {"x", CORE},
    {"r", CORE},
    {"c", CORE},
    {"x[:, :1, :1]", 0},
    {"w[3]", 0},
    {"t.mT", CORE},
    {"torch.where(m, r, c)", 0},
    {"k.to(x.dtype)", 0},
    /* Flipped, misaligned, strided and overlapping. */
    {"x.flip(-1)", CORE},
    {"x.flip(-2)", 0},
    {"r.flip(0)", 0},
    {"c.flip(0)", 0},
    {"y[:, 1:R+1, 1:C+1]", 0},
    {"y[:, :R, :2*C:2]", 0},
    {"y[0, :R, 1:2]", 0},
    {"y.flatten()[:R+C-1].unfold(0, C, 1)", 0},
    /* Indexed: once for a row, for a column, for an element; then whole rows and columns. */
    {"w[i, None]", WHOLE | CORE},
    {"w[j]", WHOLE | CORE},
    {"w[k]", WHOLE},
    {"w[i[:1]]", WHOLE},
    {"u[i]", WHOLE | CORE},
    {"x[..., j % C]", WHOLE},
    {"x.gather(-2, k % R)", WHOLE},
    /* Masked. */
    {"F.pad(c[1:], (0, 0, 1, 0))", CORE},
    {"F.pad(r[1:], (0, 1))", CORE},
    {"F.pad(x[..., :-1], (1, 0), value=3)", CORE},
    {"torch.cat([t.mT[:, R//2:], x[:, :R//2]], 1)", 0},
    {"F.pad(w[i[1:]], (0, 1))[:, None]", WHOLE},
    {"F.pad(w[j[1:]], (1, 0))", WHOLE},
    /* By position. */
    {"(torch.arange(C) % 7).to(x.dtype)", CORE},
    {"(torch.arange(R).flip(0)[:, None] % 5).to(x.dtype)", CORE},
    {"(torch.arange(C + 16)[16:] % 3 - torch.arange(C) % 5).to(x.dtype)", 0},
    {"x.tril((C - R) // 2)", CORE},
    /* The outcome of a reduction. */
    {"x.amax(-1, keepdim=True)", 0},
    {"x.amin(-2, keepdim=True)", 0},
};

/* Each is a function of v, the sum of some reaches. */
static const way consumers[] = {
    /* Stores. */
    {"v * 2", CORE},
    {"v.mT.contiguous()", CORE},
    {"v.flip(d) + x", SIDES},
    {"torch.cat([v, x], d)", SIDES},
    {"torch.stack([v, x, -v], d)", SIDES},
    {"F.pad(v, (1, 2, 3, 0))", 0},
    {"v.narrow(d, 0, (v.shape[d] + 1) // 2)", SIDES},
    /* Reductions. */
    {"v.sum(d)", SIDES | CORE},
    {"v.amax(d)", SIDES},
    {"v.amin(d)", SIDES},
    {"(v % 2 * 2 - 1).prod(d)", SIDES},
    {"v.argmax(d)", SIDES},
    {"v.argmin(d)", SIDES},
    {"(v == 9).any(d)", SIDES},
    {"(v != 8).all(d)", SIDES},
    {"v.sum(d) * 2 + v.amax(d) - (v > 1).sum(d)", SIDES},
    {"v.float().mean(d)", SIDES | ROUNDS},
    {"v.sum()", 0},
    {"v.argmax()", 0},
    {"v.sum(0)", 0},
    {"v.sum((0, d))", SIDES},
    {"v.amax((1, 2))", 0},
    {"v.unfold(d, min(3, v.shape[d]), 2).amax(-1)", SIDES},
    /* Rows that are swept again. A costly v is stored if two sweeps need it, so the first three
     * of these need it in only one. */
    {"x - v.amax(d, keepdim=True)", SIDES},
    {"x - (v - x.amax(d, keepdim=True)).sum(d, keepdim=True)", SIDES | CORE},
    {"v - x.amax(d, keepdim=True)", SIDES},
    {"v - v.amax(d, keepdim=True)", SIDES},
    {"(v.float() / 4).softmax(d) * v.shape[d]", SIDES | ROUNDS},
    {"(v.float() / 4).log_softmax(d)", SIDES | ROUNDS},
    {"v.float().logsumexp(d)", SIDES | ROUNDS},
    {"v.float().var(d, correction=0)", SIDES | ROUNDS},
    /* Products: as the left factor, the right one, beside a vector, and after the sum. */
    {"v @ t[0, :, :24]", CORE},
    {"t[0, :24] @ v", 0},
    {"v.mT @ x[..., :24]", 0},
    {"v @ r", 0},
    {"c.T @ v", 0},
    {"x[..., :5] @ u[:C] + v", 0},
    /* Windows: in a contraction, in its phases, and on their own. */
    {"F.conv1d(v, t[0, :12, :, None] * w[:2], padding=1)", 0},
    {"F.conv_transpose1d(v, x[0, :, :6, None] * w[:3], stride=2)", 0},
    {"F.conv2d(v, (w[:3, None] - w[2:]).expand(B, 1, 3, 3), padding=1, groups=B)", 0},
    {"F.max_pool2d(v, 3, 2, 1)", 0},
    /* Scans and sorts. */
    {"v.cumsum(d)", WHOLE | SIDES | CORE},
    {"(v % 2 * 2 - 1).cumprod(d)", WHOLE | SIDES},
    {"v.cummax(d).indices", WHOLE | SIDES},
    {"v.argsort(dim=d, stable=True)", WHOLE | SIDES},
    {"v.topk(min(3, v.shape[d]), d).values", WHOLE | SIDES},
    {"v.kthvalue((v.shape[d] + 1) // 2, d).indices", WHOLE | SIDES},
    {"torch.nonzero_static(v > 2, size=B * R * C // 3)", WHOLE},
    /* Scatters, and gathers from v and by it. */
    {"x.index_add(d, j % C if d == -1 else i % R, v)", WHOLE | SIDES},
    {"x.scatter_add(d, k % v.shape[d], v)", WHOLE | SIDES},
    {"x.scatter_reduce(d, k % v.shape[d], v, 'amax')", WHOLE | SIDES},
    {"x.scatter(d, v.long() % v.shape[d], t.mT)", WHOLE | SIDES},
    {"x.index_copy(d, j % C if d == -1 else i % R, v)", WHOLE | SIDES},
    {"x.scatter_add(d, k.narrow(d, 0, 1) % v.shape[d], v)", WHOLE | SIDES},
    {"v.gather(d, k % v.shape[d])", WHOLE | SIDES},
    {"w[v.long() % 5]", WHOLE},
};

enum {
    REACHES = sizeof reaches / sizeof *reaches,
    CONSUMERS = sizeof consumers / sizeof *consumers
};

#endif
