import html
import re

import pytest

import binormal_ml as bml
from binormal_ml.report.references import methods_of


def cited(*results):
    paragraph, references = methods_of(results)
    numbers = list(dict.fromkeys(re.findall(r"\[(\d+)\]", paragraph)))
    assert "[@" not in paragraph and numbers == [str(i + 1) for i in range(len(references))]
    return [f"{own.split()[0]} {re.search(r'(19|20)[0-9]{2}', own)[0]}" for own in references]


def test_citations_fit_the_analysis(example, paired_fit):
    scores, readers = example("appendicitis"), example("simulated_readers")
    assert cited(bml.fit(example("counts"))) == ["Dorfman 1969", "Venzon 1988"]
    assert {*cited(paired_fit, bml.compare_oop(paired_fit))} == {
        *("Dorfman 1969", "Metz 1984", "Venzon 1988"),
        *("Halpern 1996", "Newcombe 2011", "Naiman 1986"),
    }
    assert cited(bml.empirical(scores)) == ["DeLong 1988"]
    assert cited(bml.empirical(scores, variance="hanley-mcneil")) == ["Hanley 1982", "Hanley 1983"]
    assert "Efron 1987" in cited(bml.bootstrap(paired_fit, n_resamples=20, rng=0))
    assert cited(bml.mrmc(readers)) == ["Obuchowski 1995", "Hillis 2007"]
    assert cited(bml.mrmc(readers, readers="fixed")) == ["Obuchowski 1995"]


def test_the_hypothesis_is_stated(paired_fit):
    paragraph, _ = methods_of([bml.compare(paired_fit, margin=0.05, confidence_level=0.975)])
    assert all(words in paragraph for words in ("margin of 0.05", "97.5% CI", "1.25%"))


def test_every_kind_of_result_is_reported(tmp_path, example, paired_fit):
    curves, three = bml.empirical(example("paired")), [paired_fit, bml.fit(example("counts"))]
    results = [
        *(paired_fit, curves, curves.cutpoints("A").best(), paired_fit.estimate(bml.TPF(0.1))),
        *(bml.jackknife(curves), bml.compare(*three), bml.optimal_points(paired_fit, slopes=1)),
        bml.compare(paired_fit, index=bml.WholeCurve()),
    ]
    bml.write_report(tmp_path / "r.html", *results, title="A & B", full=True)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<h1>A &amp; B</h1>" in page and "<details>" not in page
    assert all(
        html.escape(result.headline()[0]) in page.replace("&#39;", "&#x27;") for result in results
    )


def test_multi_reader_report_is_whole_and_self_contained(tmp_path, example):
    study = example("simulated_readers")
    bml.write_report(tmp_path / "r.html", bml.mrmc(study), study=study)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert re.findall(r'(?:src|href)="(\w+)', page) == ["data"] * 2
    opening, _, folded = page.partition("<details>")
    places = [opening.index(mark) for mark in ('"answer"', "<table", "<figure", "<h2>Methods")]
    assert places == sorted(places) and opening.count("<table") == 1
    assert "60 negative, 40 positive" in folded and "proper" not in page


def test_a_table_keeps_its_cells_and_rules_without_the_page(example):
    result = bml.mrmc(example("simulated_readers"))
    table = re.search("<table.*?</table>", result._repr_html_())[0]
    cells = re.findall(r'<td style="([^"]*)">(.*?)</td>', table)
    assert [text for _, text in cells[1:5]] == list(result.manuscript_table().iloc[0])
    assert "border-bottom" in cells[-1][0]


def test_python_cannot_write_over_data(tmp_path, paired_fit):
    with pytest.raises(bml.DataError, match=r"\.html"):
        bml.write_report(tmp_path / "study.csv", paired_fit)
    with pytest.raises(bml.DataError, match=r"\.json"):
        bml.save_fit(paired_fit, tmp_path / "study.csv")
    with pytest.raises(bml.DataError, match="not str"):
        bml.write_report(tmp_path / "r.html", "fit")
    assert not list(tmp_path.iterdir())
