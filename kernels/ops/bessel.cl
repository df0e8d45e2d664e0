/* The modified Bessel functions I0 and I1, plain and times exp(-|x|).
 *
 * Each has two pieces. Near 0 a series gives the plain function, and further out a polynomial in
 * 1 / |x| gives the scaled one. */

//! bessel_is_near: float
INLINE MASK OP(bessel_is_near)(T a)
{
    return a < BY_PRECISION(8, 12);
}

//! bessel_plain: float
/* The plain function of a, from its pieces. It is still finite where exp(a) has just overflowed. */
INLINE T OP(bessel_plain)(T a, T near, T tail)
{
    const T root = OP(exp)(0.5f * a);
    return OP(bessel_is_near)(a) ? near : tail * OP(rsqrt)(a) * root * root;
}

//! bessel_scaled: float
INLINE T OP(bessel_scaled)(T a, T near, T tail)
{
    return OP(bessel_is_near)(a) ? near * OP(exp)(-a) : tail * OP(rsqrt)(a);
}

//! i0_series: float32
/* (I0(a) - 1) / s, in s = a^2. */
INLINE T OP(i0_series)(T s)
{
    const T s2 = s * s;
    T p = MUL_ADD(5.692427e-17f, s, 5.8790613e-15f);
    p = MUL_ADD(p, s2, MUL_ADD(2.6272155e-12f, s, 4.6275747e-10f));
    p = MUL_ADD(p, s2, MUL_ADD(6.799153e-08f, s, 6.779569e-06f));
    p = MUL_ADD(p, s2, MUL_ADD(0.00043404117f, s, 0.015624963f));
    return MUL_ADD(p, s, 0.25000003f);
}

//! i0_series: float64
INLINE T OP(i0_series)(T s)
{
    const T s2 = s * s;
    T p = MUL_ADD(1.0932252920178356e-39, s, 1.617625546881799e-37);
    p = MUL_ADD(p, s2, MUL_ADD(6.661680072669652e-34, s, 4.641093595862681e-31));
    p = MUL_ADD(p, s2, MUL_ADD(3.8819291630737527e-28, s, 2.593574525127462e-25));
    p = MUL_ADD(p, s2, MUL_ADD(1.4966716601794386e-22, s, 7.242059186467222e-20));
    p = MUL_ADD(p, s2, MUL_ADD(2.896912094773841e-17, s, 9.385964211262162e-15));
    p = MUL_ADD(p, s2, MUL_ADD(2.4028076132021424e-12, s, 4.709502786900716e-10));
    p = MUL_ADD(p, s2, MUL_ADD(6.781684028861042e-08, s, 6.781684027705577e-06));
    p = MUL_ADD(p, s2, MUL_ADD(0.00043402777777804983, s, 0.015624999999999514));
    return MUL_ADD(p, s, 0.2500000000000003);
}

//! i0_tail: float32
/* I0(a) * sqrt(a) / exp(a), in r = 1 / a. */
INLINE T OP(i0_tail)(T r)
{
    T p = MUL_ADD(0.10784283f, r, 0.020455772f);
    p = MUL_ADD(p, r, 0.028489903f);
    p = MUL_ADD(p, r, 0.04986072f);
    return MUL_ADD(p, r, 0.3989423f);
}

//! i0_tail: float64
INLINE T OP(i0_tail)(T r)
{
    const T r2 = r * r;
    T p = MUL_ADD(-13848121.25886001, r, -37671164.21774127);
    p = MUL_ADD(p, r2, MUL_ADD(21129370.120646473, r, -4869453.899022908));
    p = MUL_ADD(p, r2, MUL_ADD(647719.5388375528, r, -55769.684281100184));
    p = MUL_ADD(p, r2, MUL_ADD(3301.0205291831685, r, -133.5432323084144));
    p = MUL_ADD(p, r2, MUL_ADD(4.644063577176483, r, 0.1482211060382142));
    p = MUL_ADD(p, r2, MUL_ADD(0.09170677128334669, r, 0.04473236129146927));
    p = MUL_ADD(p, r2, MUL_ADD(0.029219458063252192, r, 0.028050628942837094));
    p = MUL_ADD(p, r, 0.04986778505034383);
    return MUL_ADD(p, r, 0.39894228040143265);
}

//! i0: float
INLINE T OP(i0)(T x)
{
    const T a = OP(abs)(x), s = x * x;
    return OP(bessel_plain)(a, MUL_ADD(OP(i0_series)(s), s, 1), OP(i0_tail)(1 / a));
}

//! i0e: float
INLINE T OP(i0e)(T x)
{
    const T a = OP(abs)(x), s = x * x;
    return OP(bessel_scaled)(a, MUL_ADD(OP(i0_series)(s), s, 1), OP(i0_tail)(1 / a));
}

//! i1_series: float32
/* (I1(a) / a - 1 / 2) / s, in s = a^2. */
INLINE T OP(i1_series)(T s)
{
    const T s2 = s * s;
    T p = MUL_ADD(1.0406639e-15f, s, 9.116606e-14f);
    p = MUL_ADD(p, s2, MUL_ADD(3.697422e-11f, s, 5.5475287e-09f));
    p = MUL_ADD(p, s2, MUL_ADD(6.799645e-07f, s, 5.4237204e-05f));
    p = MUL_ADD(p, s, 0.0026042333f);
    return MUL_ADD(p, s, 0.062499914f);
}

//! i1_series: float64
INLINE T OP(i1_series)(T s)
{
    const T s2 = s * s;
    T p = MUL_ADD(2.9837846659293907e-41, s, 5.337627790960531e-39);
    p = MUL_ADD(p, s2, MUL_ADD(2.0530466172787814e-35, s, 1.5555474499350643e-32));
    p = MUL_ADD(p, s2, MUL_ADD(1.3847191431721864e-29, s, 9.977631703232805e-27));
    p = MUL_ADD(p, s2, MUL_ADD(6.235895334665202e-24, s, 3.2918626151359096e-21));
    p = MUL_ADD(p, s2, MUL_ADD(1.4484550902097673e-18, s, 5.214424944859221e-16));
    p = MUL_ADD(p, s2, MUL_ADD(1.501754747170232e-13, s, 3.363930564335862e-11));
    p = MUL_ADD(p, s2, MUL_ADD(5.6514033570689895e-09, s, 6.78168402773392e-07));
    p = MUL_ADD(p, s2, MUL_ADD(5.4253472222241105e-05, s, 0.002604166666666627));
    return MUL_ADD(p, s, 0.06250000000000003);
}

//! i1_tail: float32
/* I1(a) * sqrt(a) / exp(a), in r = 1 / a. */
INLINE T OP(i1_tail)(T r)
{
    T p = MUL_ADD(-0.13313635f, r, -0.030360995f);
    p = MUL_ADD(p, r, -0.047287297f);
    p = MUL_ADD(p, r, -0.14959441f);
    return MUL_ADD(p, r, 0.39894226f);
}

//! i1_tail: float64
INLINE T OP(i1_tail)(T r)
{
    const T r2 = r * r;
    T p = MUL_ADD(71409227.84985884, r, 4212452.091108374);
    p = MUL_ADD(p, r2, MUL_ADD(-12342473.876978988, r, 3486297.154867791));
    p = MUL_ADD(p, r2, MUL_ADD(-502457.01077417115, r, 45041.10193435157));
    p = MUL_ADD(p, r2, MUL_ADD(-2732.132832053385, r, 111.2264970640083));
    p = MUL_ADD(p, r2, MUL_ADD(-4.137058975681702, r, -0.2018873339105995));
    p = MUL_ADD(p, r2, MUL_ADD(-0.11167511709773921, r, -0.057517333843588814));
    p = MUL_ADD(p, r2, MUL_ADD(-0.04090721213217689, r, -0.04675104835995455));
    p = MUL_ADD(p, r, -0.14960335515067405);
    return MUL_ADD(p, r, 0.3989422804014327);
}

//! i1: float
INLINE T OP(i1)(T x)
{
    const T a = OP(abs)(x), s = x * x, near = a * MUL_ADD(OP(i1_series)(s), s, 0.5f);
    return OP(times_sign)(OP(bessel_plain)(a, near, OP(i1_tail)(1 / a)), x);
}

//! i1e: float
INLINE T OP(i1e)(T x)
{
    const T a = OP(abs)(x), s = x * x, near = a * MUL_ADD(OP(i1_series)(s), s, 0.5f);
    return OP(times_sign)(OP(bessel_scaled)(a, near, OP(i1_tail)(1 / a)), x);
}
