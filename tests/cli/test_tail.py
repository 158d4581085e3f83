import tailwise as tw


def test_the_lower_tail_mirrors_the_upper(tailwise, plant):
    (-plant).to_csv("negated.csv")
    upper = tailwise("tail plant.csv --column heat --period 1 --json --report r.html").json
    lower = tailwise("tail negated.csv --column heat --period 1 --lower --json").json
    assert upper["shape"] == tw.fit_tail(plant.heat).shape == lower["shape"]
    assert upper["return_levels"][0]["high"] == -lower["return_levels"][0]["low"]
