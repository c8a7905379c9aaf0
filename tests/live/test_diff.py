"""--diff, on recordings of a workload that times itself."""
import math


def test_a_function_that_grows_by_a_tenth_of_the_run_is_first_with_its_size(host):
    """The two run side by side. The second is another file, as after a rebuild."""
    result = host.run("""
        cp "$(which load)" rebuilt
        sampletop --record a.zst --summary /dev/null -- load growing 0 10 0 >a &
        sampletop --record b -g -F 997 --summary /dev/null -- ./rebuilt growing 1 10 10 >b.said
        wait; cat a b.said; sampletop --diff a.zst b -J""")
    a, b = (truth["grows_seconds"] for truth in result.having("grows_seconds"))
    (diff,) = result.of_type("diff")
    first = diff["rows"][0]
    assert (first["kind"], first["name"], first["real"]) == ("function", "grows", True)
    assert abs(first["change"] - (b - a)) < 5 * math.sqrt(a / 499 + b / 997)
    assert not diff["scaled"] and any("rates are allowed for" in note for note in diff["notes"])
    (program,) = (row for row in diff["rows"] if row["kind"] == "program" and row["a"] > 1)
    assert abs(program["change"] - 1) < 0.1 and program["name"] == "growing"
