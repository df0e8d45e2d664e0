/* The error function, its complement and their inverses. */

//! erf: float32
INLINE T OP(erf)(T x)
{
    const T s = x * x;
    T p = MUL_ADD(1.7511654e-06f, s, 0.00028560602f);
    p = MUL_ADD(p, s, 0.004390836f);
    p = MUL_ADD(p, s, 0.05464521f);
    p = MUL_ADD(p, s, 0.20677227f);
    p = MUL_ADD(p, s, 1.1283791f);
    T q = MUL_ADD(3.502889e-05f, s, 0.001289016f);
    q = MUL_ADD(q, s, 0.016236389f);
    q = MUL_ADD(q, s, 0.12062927f);
    q = MUL_ADD(q, s, 0.51657885f);
    q = MUL_ADD(q, s, 1);
    return OP(limited)(s > 15 ? x : x * p / q, -1, 1);
}

//! erf: float64
INLINE T OP(erf)(T x)
{
    const T s = x * x, s2 = s * s;
    T p = MUL_ADD(-7.678609308007204e-10, s, 1.365467962843375e-08);
    p = MUL_ADD(p, s2, MUL_ADD(-1.6192726254823023e-07, s, 1.6445276074813624e-06));
    p = MUL_ADD(p, s2, MUL_ADD(-1.4924554746891166e-05, s, 0.00012055284969905627));
    p = MUL_ADD(p, s2, MUL_ADD(-0.0008548325626847434, s, 0.005223977599477443));
    p = MUL_ADD(p, s2, MUL_ADD(-0.026866170642257416, s, 0.11283791670938488));
    p = MUL_ADD(p, s, -0.37612638903183365);
    p = MUL_ADD(p, s, 0.12837916709551256);
    return s < 1 ? MUL_ADD(p, x, x) : OP(times_sign)(1 - OP(erfc)(OP(abs)(x)), x);
}

//! scaled_erfc: float32
/* erfc(a) * exp(a^2) * (1 + excess), from 0 to where erfc underflows. */
INLINE T OP(scaled_erfc)(T a, T excess)
{
    T p = MUL_ADD(0.032554675f, a, 0.22815157f);
    p = MUL_ADD(p, a, 0.7294541f);
    p = MUL_ADD(p, a, 1.2364562f);
    p = MUL_ADD(p, a, 1);
    T q = MUL_ADD(0.05770095f, a, 0.404415f);
    q = MUL_ADD(q, a, 1.3213363f);
    q = MUL_ADD(q, a, 2.3978777f);
    q = MUL_ADD(q, a, 2.3648357f);
    q = MUL_ADD(q, a, 1);
    return MUL_ADD(p, excess, p) / q;
}

//! scaled_erfc: float64
INLINE T OP(scaled_erfc)(T a, T excess)
{
    const T a2 = a * a;
    T p = MUL_ADD(6.227752679236288e-05, a, 0.001185401346487059);
    p = MUL_ADD(p, a2, MUL_ADD(0.011045211654586523, a, 0.06517932946878882));
    p = MUL_ADD(p, a2, MUL_ADD(0.26643430262727263, a, 0.7797071038092791));
    p = MUL_ADD(p, a2, MUL_ADD(1.6337630629648077, a, 2.3732884948594486));
    p = MUL_ADD(p, a, 2.190273119859356);
    p = MUL_ADD(p, a, 1);
    T q = MUL_ADD(0.00011038404218834161, a, 0.0021010691813991298);
    q = MUL_ADD(q, a2, MUL_ADD(0.019632319955644118, a, 0.11657788797631098));
    q = MUL_ADD(q, a2, MUL_ADD(0.481975881151259, a, 1.4387079329731571));
    q = MUL_ADD(q, a2, MUL_ADD(3.1222412982018275, a, 4.84239300905262));
    q = MUL_ADD(q, a2, MUL_ADD(5.1179865982936965, a, 3.3186522869548596));
    q = MUL_ADD(q, a, 1);
    return MUL_ADD(p, excess, p) / q;
}

//! erfc: float
INLINE T OP(erfc)(T x)
{
    const T a = OP(limited)(OP(abs)(x), -INFINITY, BY_PRECISION(10.1f, 27.3));

    /* exp would magnify the rounding error of a * a, so that is put back. */
    const T square = a * a;
    const T tail = OP(exp)(-square) * OP(scaled_erfc)(a, OP(exact_mul_add)(-a, a, square));
    return x < 0 ? 2 - tail : tail;
}

//! erfcx: float
INLINE T OP(erfcx)(T x)
{
    const ELEMENT reach = BY_PRECISION(10, 27);
    const T a = OP(abs)(x), inverse = 1 / a, z = -0.5f * inverse * inverse;
    T series = (T)1; /* the asymptotic one, whose terms are 1 * 3 * ... * (2k - 1) * z^k */
    for (int odd = 11; odd > 0; odd -= 2)
        series = MUL_ADD(series, z * (T)odd, 1);
    const T far = series * REAL(0.56418958354775628695) * inverse;
    const T right = a < reach ? OP(scaled_erfc)(a, (T)0) : far;

    const T b = OP(limited)(a, 0, reach), square = b * b;
    const T left = OP(exp)(square) * MUL_ADD(OP(exact_mul_add)(b, b, -square), 2, 2) - right;
    return x < 0 ? left : right;
}

//! erfinv_middle: float32
/* erfinv(x) / x, in w = -log(1 - x^2), for 1 - |x| from 2^-12 on. */
INLINE T OP(erfinv_middle)(T w)
{
    T p = MUL_ADD(0.0006791833f, w, 0.009342152f);
    p = MUL_ADD(p, w, 0.07369963f);
    p = MUL_ADD(p, w, 0.36512977f);
    p = MUL_ADD(p, w, 0.88622695f);
    T q = MUL_ADD(6.071721e-05f, w, 0.0031717431f);
    q = MUL_ADD(q, w, 0.03079693f);
    q = MUL_ADD(q, w, 0.15020694f);
    q = MUL_ADD(q, w, 1);
    return p / q;
}

//! erfinv_middle: float64
INLINE T OP(erfinv_middle)(T w)
{
    const T w2 = w * w;
    T p = MUL_ADD(5.667103855452741e-10, w, 3.096918524291256e-08);
    p = MUL_ADD(p, w2, MUL_ADD(8.965867642528756e-07, w, 1.6373406353594606e-05));
    p = MUL_ADD(p, w2, MUL_ADD(0.0002099155972797759, w, 0.0020094593879354627));
    p = MUL_ADD(p, w2, MUL_ADD(0.014726084014422767, w, 0.08041332085903931));
    p = MUL_ADD(p, w, 0.3108151680586422);
    p = MUL_ADD(p, w, 0.8862269254527579);
    T q = MUL_ADD(2.130421333726488e-11, w, 5.840776437396936e-09);
    q = MUL_ADD(q, w2, MUL_ADD(1.4315579029572132e-07, w, 5.13047646525163e-06));
    q = MUL_ADD(q, w2, MUL_ADD(4.680646710486e-05, w, 0.0009305608669345952));
    q = MUL_ADD(q, w2, MUL_ADD(0.003844008511254919, w, 0.05442600825927602));
    q = MUL_ADD(q, w, 0.08891797265550387);
    q = MUL_ADD(q, w, 1);
    return p / q;
}

//! erfinv_tail: float32
/* erfinv(x) nearer to 1 than that, in u = sqrt(-log(1 - x)) - 2.875. */
INLINE T OP(erfinv_tail)(T u)
{
    T p = MUL_ADD(0.083305776f, u, 0.84204304f);
    p = MUL_ADD(p, u, 2.6101904f);
    p = MUL_ADD(p, u, 2.584457f);
    T q = MUL_ADD(2.8368395e-06f, u, 0.08317797f);
    q = MUL_ADD(q, u, 0.6063478f);
    q = MUL_ADD(q, u, 1);
    return p / q;
}

//! erfinv_tail: float64
INLINE T OP(erfinv_tail)(T u)
{
    const T u2 = u * u;
    T p = MUL_ADD(1.211430695693991e-07, u, 1.512851044364277e-05);
    p = MUL_ADD(p, u2, MUL_ADD(0.0006246560493020769, u, 0.011923243608315849));
    p = MUL_ADD(p, u2, MUL_ADD(0.12191612666668898, u, 0.719848563847566));
    p = MUL_ADD(p, u2, MUL_ADD(2.524913182447963, u, 5.175175576520696));
    p = MUL_ADD(p, u, 5.697558056857128);
    p = MUL_ADD(p, u, 2.584456846988755);
    T q = MUL_ADD(1.767987593140868e-15, u, 1.211422509427299e-07);
    q = MUL_ADD(q, u2, MUL_ADD(1.478052985024629e-05, u, 0.0005825361125398589));
    q = MUL_ADD(q, u2, MUL_ADD(0.010282486549869229, u, 0.09338809099417213));
    q = MUL_ADD(q, u2, MUL_ADD(0.46512960895956407, u, 1.277647157935658));
    q = MUL_ADD(q, u, 1.8009373032146478);
    q = MUL_ADD(q, u, 1);
    return p / q;
}

//! erfinv_of_rest: float
/* erfinv(x), given 1 - |x| too, which near the ends has the digits that x has lost. */
INLINE T OP(erfinv_of_rest)(T x, T rest)
{
    const MASK middle = rest >= 0x1p-12f;
    const T w = -OP(log)(middle ? rest * (2 - rest) : rest);
    const T usual = x * OP(erfinv_middle)(w);
    if (!ANY(~middle))
        return usual;
    const T tail = rest == 0 ? (T)INFINITY : OP(erfinv_tail)(OP(close_root)(w) - 2.875f);
    return middle ? usual : OP(times_sign)(tail, x);
}

//! erfinv: float
INLINE T OP(erfinv)(T x)
{
    return OP(erfinv_of_rest)(x, 1 - OP(abs)(x));
}

//! ndtri: float
INLINE T OP(ndtri)(T p)
{
    return OP(erfinv_of_rest)(2 * p - 1, 2 * (p < 0.5f ? p : 1 - p)) * REAL(1.4142135623730950488);
}
