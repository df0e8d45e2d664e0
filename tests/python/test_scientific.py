"""Libraries that support the Array API, on the device. Each call is made on NumPy's arrays too."""

import clbroadcast as clb
import clbroadcast.array_api as xp
import einops.array_api as einops
import numpy as np
import pytest
import scipy.cluster.vq
import scipy.integrate
import scipy.special
import scipy.stats
import sklearn
from sklearn import metrics, naive_bayes, preprocessing

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 6)) + np.arange(40)[:, None] % 2
LABELS = np.arange(40) % 2

CALLS = {
    "rearrange": lambda x, _: einops.rearrange(x, "(a b) c -> b (c a)", a=5),
    "reduce": lambda x, _: einops.reduce(x, "(a b) c -> c a", "max", a=5),
    "repeat": lambda x, _: einops.repeat(x, "a c -> (a 2) c 3"),
    "MinMaxScaler": lambda x, _: preprocessing.MinMaxScaler().fit_transform(x),
    "Normalizer": lambda x, _: preprocessing.Normalizer().fit_transform(x),
    "GaussianNB": lambda x, y: naive_bayes.GaussianNB().fit(x, y).predict_proba(x),
    "cosine_similarity": lambda x, _: metrics.pairwise.cosine_similarity(x),
    "r2_score": lambda x, _: metrics.r2_score(x, x * 0.9, multioutput="raw_values"),
    "mean_absolute_error": lambda x, _: metrics.mean_absolute_error(
        x, -x, multioutput="raw_values"
    ),
    "softmax": lambda x, _: scipy.special.softmax(x, axis=1),
    "logsumexp": lambda x, _: scipy.special.logsumexp(x, axis=0),
    "zscore": lambda x, _: scipy.stats.zscore(x),
    "trapezoid": lambda x, _: scipy.integrate.trapezoid(x, dx=0.5),
    "whiten": lambda x, _: scipy.cluster.vq.whiten(x),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_call_matches_numpy_and_stays_on_the_device(name):
    device = clb.device("auto")
    operands = [xp.asarray(array, device=device) for array in (X, LABELS)]
    before = clb.stats(device)["bytes_downloaded"]
    with sklearn.config_context(array_api_dispatch=True):
        result = CALLS[name](*operands)
    assert isinstance(result, xp.Array) and result.device == device
    assert clb.stats(device)["bytes_downloaded"] - before < LABELS.nbytes
    np.testing.assert_allclose(result, CALLS[name](X, LABELS), rtol=1e-9, atol=1e-12)
