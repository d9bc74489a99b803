"""Simulated tables that invite a misreading, and ordinary ones, under names in many languages."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

WORDS = pd.DataFrame(
    [
        "Gesamt Anzahl Alter Zentrum Datum Kennung Arzt Gerät Histologie Geschlecht Bewertung",
        "Somme effectif âge hôpital jour dossier médecin appareil biopsie sexe cotation",
        "Suma recuento edad clínica fecha historia médico equipo anatomía sexo puntuación",
        "Razem liczba wiek ośrodek termin badanie lekarz aparat wycinek płeć ocena",
        "Toplam sayı yaş merkez tarih dosya hekim cihaz patoloji cinsiyet puan",
        "合計 人数 年齢 施設 検査日 検査番号 読影医 装置 病理 性別 評価",
    ]
)[0].str.split(expand=True)
WORDS.columns = "sum count age site date id doctor scanner biopsy sex rating".split()  # noqa: SIM905


@dataclass
class Instance:
    frame: pd.DataFrame
    # The empirical area of each set of readings, however the table is to be read.
    areas: list
    options: dict = field(default_factory=dict)
    # Whether areas alone cannot show the misreading, and the study must have this many cases.
    n_cases: int | None = None


def area(truth, score, count=1):
    truth, score = np.asarray(truth, bool), np.asarray(score, float)
    weight = np.where(np.isnan(score), 0, count)
    wins = np.nan_to_num(np.sign(np.subtract.outer(score[truth], score[~truth])))
    n_pairs = weight[truth].sum() * weight[~truth].sum()
    return (weight[truth] @ wins @ weight[~truth] / n_pairs + 1) / 2 if n_pairs else np.nan


class Simulated:
    """Cases with a truth and covariates, and as many tests on them as are asked for."""

    def __init__(self, seed, language=None, size=None, separation=(0.9, 2)):
        self.rng = rng = np.random.default_rng(seed)
        self.word = WORDS.iloc[seed % len(WORDS) if language is None else language]
        self.n = n = size or int(rng.choice([30, 60, 120, 300]))
        self.separation = separation
        self.truth = (np.arange(n) >= n * rng.uniform(0.4, 0.7)).astype(int)
        if seed % 2:
            rng.shuffle(self.truth)
        self.difficulty = rng.normal(size=n)
        self.cases = pd.DataFrame({"case": np.arange(1, n + 1), "truth": self.truth})
        self.age = np.clip(rng.normal(55 + 5 * self.truth, 13), 18, 95).astype(int)
        self.site = rng.choice(["east", "west", "north"], n)
        self.sex = rng.integers(0, 2, n)
        self.ids = rng.choice(np.arange(1000, 99_999), n, replace=False)
        self.days = pd.Timestamp("2019") + pd.to_timedelta(rng.integers(0, 900, n), "D")
        self.lesion = np.where(
            self.truth, rng.choice(["ductal", "lobular"], n), rng.choice(["cyst", "none"], n)
        )

    def latent(self):
        noise = 0.6 * self.difficulty + 0.8 * self.rng.normal(size=self.n)
        return noise + self.truth * self.rng.uniform(*self.separation)

    def rating(self, top=5):
        return np.digitize(self.latent(), np.linspace(-0.5, 1.8, top - 1)) + 1

    def percent(self):
        return np.rint(100 / (1 + np.exp(1 - 1.6 * self.latent()))).astype(int)

    def marker(self):
        return np.round(np.exp(self.latent()), 3)

    def any_test(self):
        return [self.rating, self.percent, self.marker][self.rng.integers(3)]

    def counts(self):
        rating = self.rating()
        table = np.array([np.bincount(rating[self.truth == k], minlength=6)[1:] for k in (0, 1)])
        return table, [area(self.truth, rating)]

    def wide(self, tests, extras, **options):
        frame = self.cases.assign(**tests, **extras)
        return Instance(frame, [area(self.truth, score) for score in tests.values()], options)

    def panel(self, readers=3, conditions=("CT", "MR"), **extras):
        test = self.any_test()
        parts = [
            self.cases.assign(reader=f"R{r}", modality=condition, rating=test(), **extras)
            for condition in conditions
            for r in range(1, readers + 1)
        ]
        areas = [area(self.truth, part.rating) for part in parts]
        return Instance(pd.concat(parts, ignore_index=True), areas, n_cases=self.n)


def changed(instance, change):
    instance.frame = change(instance.frame)
    return instance


def renamed(instance, **names):
    return changed(instance, lambda frame: frame.rename(columns=names))


def by_category(s, labels, extra=()):
    table, areas = s.counts()
    rows = [*zip(labels, *table, strict=True), *(row(table) for row in extra)]
    return Instance(pd.DataFrame(rows, columns=["rating", "negative", "positive"]), areas)


def by_class(s, labels, sums=None):
    table, areas = s.counts()
    frame = pd.DataFrame(table, columns=labels)
    if sums is not None:
        frame[sums] = table.sum(1)
    frame.insert(0, "truth", [0, 1])
    return Instance(frame, areas)


def by_cell(s, names):
    table, areas = s.counts()
    rows = [(k, r + 1, table[k, r]) for k in (0, 1) for r in range(5)]
    return Instance(pd.DataFrame(rows, columns=names), areas)


def with_code(s, test, code):
    first, second = test().astype(float), test()
    first[s.rng.choice(s.n, 3, replace=False)] = np.nan
    instance = s.wide({"CT": first, "MR": second}, {})
    return changed(instance, lambda frame: frame.fillna(code))


def beside(s, name, values, n_tests=1, test=None):
    test = test or s.any_test()
    return s.wide({name: test() for name in ["CT", "MR"][:n_tests]}, {name: values})


def with_call(s, name, labels=(0, 1), cut=True):
    rating = s.rating()
    call = np.take(labels, (rating if cut else s.rating()) > 3)
    columns = {s.word.biopsy: np.take(labels, s.truth), name: call, "rating": rating}
    frame = pd.DataFrame({"case": s.cases.case, **columns})
    return Instance(frame, [area(s.truth, rating)], {"positive": labels[1]})


def paired_cells(s, top=4):
    pair = s.wide({"CT": s.rating(top), "MR": s.rating(top)}, {})
    return changed(
        pair, lambda f: f.groupby(["truth", "CT", "MR"]).size().reset_index(name=s.word["count"])
    )


def without_second(instance):
    return Instance(instance.frame.drop(columns="MR"), instance.areas[:1])


def without(instance, name):
    return changed(instance, lambda frame: frame.drop(columns=name))


def with_margins(s):
    frame = (instance := by_class(s, list("12345"), s.word["sum"])).frame
    instance.frame = pd.concat([frame, frame.sum().to_frame().T.assign(truth=s.word["sum"])])
    return instance


def sums_of_cells(s):
    frame = (instance := by_cell(s, ["truth", "rating", "count"])).frame
    sums = frame.groupby("truth", as_index=False)["count"].sum().assign(rating=s.word["sum"])
    return changed(instance, lambda frame: pd.concat([frame, sums]))


def with_mean(s):
    tests = {f"R{i}": s.rating() for i in (1, 2, 3)}
    return s.wide(tests, {s.word["sum"]: np.mean(list(tests.values()), 0).round(2)})


def with_experience(instance, name, values):
    return changed(
        instance,
        lambda f: f.assign(
            **{name: f.reader.map(dict(zip(["R1", "R2", "R3"], values, strict=True)))}
        ),
    )


GRADES = ["nul", "faible", "moyen", "fort", "certain"]
RANGES = ["0-5", "5-10", "10-25", "25-100", ">100"]
# Each must be read rightly, or refused with an option that reads it rightly.
MISLEADING = {
    "row of sums": lambda s: by_category(s, range(1, 6), [lambda t: (s.word["sum"], *t.sum(1))]),
    "column of sums": lambda s: by_class(s, list("12345"), ""),
    "not read": lambda s: by_category(s, range(1, 6), [lambda t: ("nicht gelesen", 4, 1)]),
    "ranges": lambda s: by_category(s, RANGES),
    "unnamed count": lambda s: by_cell(s, ["truth", "rating", s.word["count"]]),
    "count is a marker": lambda s: without(s.wide({"CRP": s.marker()}, {"count": s.ids}), "case"),
    "repeated cases": lambda s: renamed(
        s.panel(2), case=s.word.id, reader=s.word.doctor, modality=s.word.scanner
    ),
    "code 99": lambda s: with_code(s, s.rating, 99),
    "code -1": lambda s: with_code(s, s.rating, -1),
    "reader's call": lambda s: with_call(s, "diagnosis"),
    "id": lambda s: beside(s, s.word.id, s.ids),
    "age": lambda s: beside(s, s.word.age, s.age),
    "date": lambda s: beside(s, s.word.date, s.days.strftime("%Y%m%d").astype(int)),
    "site code": lambda s: beside(s, s.word.site, s.rng.integers(1, 4, s.n), 2),
    "unnamed condition": lambda s: renamed(s.panel(), modality=s.word.scanner),
    "sums under words": lambda s: by_category(s, GRADES, [lambda t: (s.word["sum"], *t.sum(1))]),
    "sums with no label": lambda s: by_category(s, range(1, 6), [lambda t: ("", *t.sum(1))]),
    "both margins": with_margins,
    "sums of cells": sums_of_cells,
    "code among counts": lambda s: by_category(s, range(1, 6), [lambda t: (9, 4, 1)]),
    "falling ranges": lambda s: changed(by_category(s, RANGES), lambda frame: frame[::-1]),
    "ranges across": lambda s: by_class(s, ["<2%", "2-10%", "10-50%", "50-95%", ">95%"]),
    "nothing named": lambda s: by_cell(s, ["truth", s.word.rating, s.word["count"]]),
    "paired cells": paired_cells,
    "frequency is a marker": lambda s: without(
        s.wide({"score": s.percent()}, {"frequency": s.age}), "case"
    ),
    "read twice": lambda s: renamed(
        without(s.panel(2, ["CT"]), "modality"), case=s.word.id, reader=s.word.doctor
    ),
    "uneven repeats": lambda s: changed(
        renamed(s.panel(3, ["CT"]), case=s.word.id, reader=s.word.doctor),
        lambda f: f.sample(frac=1, random_state=1),
    ),
    "code 9": lambda s: with_code(s, s.rating, 9),
    "code 999 in percent": lambda s: with_code(s, s.percent, 999),
    "code -9 in a marker": lambda s: with_code(s, s.marker, -9),
    "another's call": lambda s: with_call(s, "label", cut=False),
    "call in words": lambda s: with_call(s, "outcome", ("bénin", "malin"), cut=False),
    "ids from 1": lambda s: beside(s, s.word.id, s.rng.permutation(s.n) + 1, 2),
    "exact age": lambda s: beside(s, s.word.age, s.age + s.rng.random(s.n).round(1), 2),
    "child's age": lambda s: beside(s, s.word.age, s.rng.integers(0, 18, s.n)),
    "spreadsheet date": lambda s: beside(s, s.word.date, 43_000 + s.rng.integers(0, 900, s.n), 2),
    "year of birth": lambda s: beside(s, s.word.date, 2020 - s.age),
    "mean of readers": with_mean,
    "few paired cells": lambda s: paired_cells(s, 3),
    "sparse paired cells": lambda s: paired_cells(s, 10),
    "covariate on the tests' scale": lambda s: beside(
        s, s.word.site, s.rng.integers(1, 6, s.n), 2, s.rating
    ),
    "size beside ratings": lambda s: beside(
        s, s.word.biopsy, np.exp(s.rng.normal(0.7 * s.truth, 0.5)).round(1), 2, s.rating
    ),
    "dose beside markers": lambda s: beside(
        s, s.word.scanner, s.rng.gamma(9, 40, s.n).round(1), 2, s.marker
    ),
    "age beside percentages": lambda s: beside(s, s.word.age, s.age + 6 * s.truth, 2, s.percent),
    "code 999 within a marker's range": lambda s: with_code(s, lambda: 200 * s.marker(), 999),
    "code 999.9": lambda s: with_code(s, s.marker, 999.9),
    "code -8": lambda s: with_code(s, s.rating, -8),
    "code 100": lambda s: with_code(s, s.rating, 100),
    "a machine's sentinel": lambda s: with_code(s, s.latent, -32768),
    "percentages among probabilities": lambda s: with_code(s, lambda: s.percent() / 100, 68),
    "both classes' probabilities": lambda s: changed(
        s.wide({"p1": s.percent() / 100}, {}), lambda frame: frame.assign(p0=1 - frame.p1)
    ),
    "sums above words": lambda s: changed(
        by_category(s, GRADES, [lambda t: (s.word["sum"], *t.sum(1))]),
        lambda frame: frame.iloc[[5, 0, 1, 2, 3, 4]],
    ),
    "BI-RADS 0": lambda s: renamed(without_second(with_code(s, s.rating, 0)), CT="BI-RADS"),
    "unfamiliar rating": lambda s: renamed(
        s.panel(**{s.word.age: s.age, s.word.site: s.site}), rating=s.word.rating
    ),
    "long, in another language": lambda s: s.panel(
        **{s.word.age: s.age, s.word.date: s.days, s.word.sex: s.sex, s.word.id: s.ids}
    ),
    "no ids, dates": lambda s: without(
        s.wide({"score": s.percent()}, {s.word.date: s.days, s.word.age: s.age, s.word.sex: s.sex}),
        "case",
    ),
    "status, sex in another language": lambda s: renamed(
        s.wide({"score": s.marker()}, {s.word.sex: s.sex}), truth="status"
    ),
    "wide, with site codes and sizes": lambda s: s.wide(
        {"CT": s.rating(), "MR": s.rating()},
        {"site": s.rng.integers(1, 6, s.n), "lesion size": np.exp(s.latent()).round(1)},
    ),
    "check boxes": lambda s: renamed(
        s.wide({"crp": s.marker()}, {"box___1": s.sex, "box___2": 1 - s.sex[::-1]}), truth="outcome"
    ),
    "readers without ids": lambda s: changed(
        renamed(replace(s.panel(3, ["CT"]), n_cases=None), reader=s.word.doctor),
        lambda f: f.drop(columns=["case", "modality"]),
    ),
}
# Each must be read rightly with no option.
ORDINARY = {
    "long": lambda s: with_experience(
        s.panel(site=s.site, age=s.age, **{"lesion type": s.lesion}), "experience", [3, 12, 25]
    ),
    "one test": lambda s: s.wide(
        {"score": s.any_test()()}, {s.word.age: s.age, s.word.site: s.site, s.word.biopsy: s.lesion}
    ),
    "no ids": lambda s: without(
        s.wide({"rating": s.rating()}, {"age": s.age, "site": s.site, "type": s.lesion}), "case"
    ),
    "wide": lambda s: s.wide({"CT": (test := s.any_test())(), "MR": test()}, {}),
    "wide with extras": lambda s: s.wide(
        {"CT": (test := s.any_test())(), "MR": test()}, {"age": s.age, "site": s.site, "sex": s.sex}
    ),
    "readers and an algorithm": lambda s: s.wide(
        {"A": s.rating(), "B": s.rating(), "AI": s.percent() / 100}, {}
    ),
    "truth called disease": lambda s: renamed(
        s.wide({"score": s.marker()}, {"sex": s.sex, "age": s.age}), truth="disease"
    ),
    "lesion size": lambda s: s.wide(
        {"rating": s.rating()},
        {
            "size": s.truth * s.rng.integers(3, 40, s.n),
            "stage": s.truth * s.rng.integers(1, 5, s.n),
        },
    ),
    "confidence": lambda s: s.wide(
        {"confidence": s.percent()}, {"age": s.age, s.word.site: s.site}
    ),
    "three markers": lambda s: s.wide(
        {"PSA": s.marker(), "CRP": 12 * s.marker(), "ADC": s.latent().round(3)}, {}
    ),
    "six readers": lambda s: s.wide(
        {f"R{i}": s.rating(7) for i in range(6)}, {s.word.site: s.site}
    ),
    "two scales": lambda s: s.wide(
        {"CT": s.rating(), "MR": s.rating(10)}, {"lesion type": s.lesion, "date": s.days}
    ),
    "one named test": lambda s: s.wide(
        {"PSA": s.marker()}, {"age": s.age, "centre": s.rng.integers(1, 6, s.n)}
    ),
    "tests named in words": lambda s: s.wide({"unaided": s.rating(), "aided": s.rating()}, {}),
    "a useless test of a series": lambda s: s.wide(
        {"test 1": s.rating(), "test 2": s.rng.integers(1, 6, s.n)}, {}
    ),
    "units in brackets": lambda s: s.wide(
        {"PSA (ng/mL)": s.marker(), "PHI (index)": 30 * s.marker()}, {"Age (years)": s.age}
    ),
    "whole markers with long tails": lambda s: s.wide(
        {name: np.rint(40 * s.marker() ** 1.5) for name in ("hsTnT", "NTproBNP")}, {}
    ),
    "a reader who uses two ratings": lambda s: s.wide(
        {"R1": s.rating(), "R2": s.rating(), "R3": s.rating(2)}, {}
    ),
    "a scale from 0": lambda s: s.wide({"rating": s.rating(7) - 1}, {}),
    "readers in columns": lambda s: s.wide({f"Reader {r}": s.rating() for r in "ABC"}, {}),
    "readers and modalities": lambda s: s.wide(
        {f"{m}_reader{r}": s.percent() for m in ("CT", "MR") for r in (1, 2)}, {"age": s.age}
    ),
    "a time that is a test": lambda s: s.wide(
        {"Clotting time": 10 + s.marker(), "INR": s.marker()}, {}
    ),
    "scores in the range of ages": lambda s: s.wide(
        {"SOFA II": s.percent() // 2 + 20, "SAPS": s.percent() // 2 + 30}, {}
    ),
    "a classifier": lambda s: renamed(
        s.wide({"y_score": s.percent() / 101}, {"y_pred": s.rating(2) - 1}), truth="y_true"
    ),
    "two models": lambda s: s.wide({f"model_{m}": s.percent() / 101 for m in "AB"}, {}),
    "counts in words": lambda s: by_category(s, GRADES),
}
