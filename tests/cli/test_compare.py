def test_compare(tailwise, plant):
    plant.iloc[700:760].to_csv("faulty.csv")
    found = tailwise("compare normal.csv faulty.csv --json --report r.html").json
    assert found["differ"]
    assert found["columns"][0]["column"] == "flow"
