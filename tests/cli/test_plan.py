"""The plan command gives what the library does."""

import pytest

import binormal_ml as bml

PAPER = "error=0.001393652,cov1=0.000351859,cov2=0.000346505,cov3=0.000221453,n_cases=114"


def test_a_pilots_file(results, run, folder):
    line = "plan simulated_readers.csv --difference 0.06 --n-readers 8"
    expected = bml.sample_size(bml.read("simulated_readers.csv"), difference=0.06, n_readers=8)
    assert results(line)[0]["n_cases"] == expected.n_cases
    text = run(f"{line} --plot power.svg --report plan.html --csv plan.csv").stdout
    assert "For the protocol" in text
    assert "n_readings" in (folder / "plan.csv").read_text("utf-8")
    assert (folder / "power.svg").stat().st_size


def test_a_saved_fit_and_its_data(results, run, folder):
    (folder / "fit.json").write_text(run("fit paired.csv --json").stdout)
    goal = "--slope 1 --difference 0.1 --n-cases 300"
    [saved], [read] = (results(f"plan {name} {goal}") for name in ("fit.json", "paired.csv"))
    assert saved["power"] == pytest.approx(read["power"])


def test_conjectures(results):
    line = "plan --true-area 0.87,0.8 --b 0.7 --categories 5 --correlation 0.5,0.6 --n-cases 150"
    [plan] = results(f"{line} --n-readers 6 --difference-range 0.08 --simulate 20 --seed 3")
    expected = bml.power(
        bml.Population(0.87, 0.7, 5), bml.Population(0.8, 0.7, 5), correlation=(0.5, 0.6),
        n_cases=150, n_readers=6, variability=bml.ReaderVariability(difference_range=0.08),
        n_simulations=20, rng=3,
    )  # fmt: skip
    assert (plan["power"], plan["simulated"]["width"]) == (expected.power, expected.simulated.width)


def test_a_rehearsed_plan_says_so(run):
    result = run("plan --true-area 0.97,0.85 --correlation 0.8 --model empirical")
    assert "Rehearsing the test with" in result.stderr
    assert "simulated studies of about this size" in " ".join(result.stdout.split())


def test_typed_components_and_a_goal_out_of_reach(results):
    line = f"plan --difference 0.05 --n-readers 5 --components {PAPER},interaction_variance="
    assert results(f"{line}0")[0]["n_cases"] == 266
    [plan] = results(f"{line}0.001", 3)
    assert (plan["n_cases"], plan["fewest_readers"]) == (None, 9)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--power 0.8", "Give one of these"),
        ("paired.csv --true-area 0.8", "Give one of these"),
        ("paired.csv --correlation 0.5", "without --true-area"),
        ("--true-area 0.8 --power 80", "power is 80"),
        ("--true-area 0.8 --power 0.9 --n-cases 100", "--power cannot be used"),
        ("--true-area 0.8 --curves out.csv", "no ROC curve"),
        ("--true-area 0.8 --b 1,2", "one --b"),
        ("--components error=x", "and a number"),
        ("--components variance=1", "choose one of"),
    ],
)
def test_mistakes(run, line, words):
    assert words in run(f"plan {line}", 2).stderr
