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


def test_a_simulated_plan_says_so_and_shows_its_progress(run):
    result = run(
        "plan --true-area 0.87,0.8 --categories 5 --correlation 0.8 --n-cases 100 --seed 7"
    )
    assert "Simulating" in result.stderr
    assert "simulated studies of this size (seed 7)" in " ".join(result.stdout.split())


def test_an_expected_sensitivity_or_specificity(results, run):
    assert results("plan --true-specificity 0.93 --against 0.85")[0]["n_negative"] == 127
    text = run("plan --true-sensitivity 0.92 --width 0.1 --prevalence 0.2").stdout
    assert "130 positive" in text
    assert "enrol 650 patients" in text
    [both] = results("plan --true-sensitivity 0.92 --true-specificity 0.93 --against 0.8,0.85")
    assert [each["null_value"] for each in both["endpoints"]] == [0.8, 0.85]


def test_two_yes_or_no_tests_in_a_reader_study(results):
    tests = "--true-sensitivity 0.85,0.75 --true-specificity 0.8,0.8 --correlation 0.6"
    [plan] = results(f"plan {tests} --margin 0,0.05 --n-readers 4 --n-cases 100")
    assert [each["margin"] for each in plan["endpoints"]] == [None, 0.05]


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
        ("paired.csv --correlation 0.5", "with a pilot"),
        ("paired.csv --b 0.5", "without --true-area"),
        ("--true-sensitivity 92 --width 0.1", "give 0.92"),
        ("--true-sensitivity 0.9 --width 0.1 --slope 1", "has no curve"),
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
