import numpy as np

import tailwise as tw


def test_reach_is_the_standardised_index_of_mcf():
    rows = tw.families.Gamma(2, [0.5, 4, 1]).sample(2000)
    detector, model = tw.MCFDetector().fit(rows), tw.MCF().fit(rows)
    index = model.transform(rows)
    np.testing.assert_allclose(detector.directions_, model.directions_, atol=1e-8)
    np.testing.assert_allclose(detector.reach(rows), index / index.std(axis=0), atol=1e-6)
    np.testing.assert_allclose(
        detector.anomaly_score(rows), detector.reach(rows).max(axis=1).clip(0), atol=0.1
    )


def test_alpha_holds_on_skewed_rows():
    family = tw.families.Gamma(2, [0.5, 4, 1])
    detector = tw.MCFDetector(alpha=0.05).fit(family.sample(3000))
    assert 0.04 < (detector.predict(family.sample(20_000, 1)) == -1).mean() < 0.06
