"""A table copied from papers pools as the same figures in clean columns do."""

import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import extval
from extval.errors import ExtvalError

FORMS = [
    "{} ({} - {})",
    "{} ({}–{})",
    "{} [{},{}]",
    "{} (95% CI {} to {})",
    "{}, 95%CI: {}; {}",
]
COLUMNS = {"cluster": "study", "n": "n", "events": "events", "c": "c", "intercept": "intercept"}


def pooled(tmp_path, text, **options):
    (tmp_path / "studies.tsv").write_text(text, encoding="utf-8")
    return extval.pool(tmp_path / "studies.tsv", **options).table("estimates")


@pytest.mark.parametrize(("seed", "decimal", "thousands"), [(0, ".", ","), (1, ",", "."), (2, "·", " ")])
def test_cells_as_papers_print_them(seed, decimal, thousands, tmp_path):
    generator, clean, lines = random.Random(seed), [], ["study\tn\tevents\tc\tintercept\tscore"]
    for study in range(12):
        n = generator.randint(300, 30_000)
        row = {"study": f"S{study}", "n": n, "events": n // 7}
        cells = [row["study"], *(f"{count:,}".replace(",", thousands) for count in (n, n // 7))]
        cells[2] += generator.choice(["", " (14%)"])
        for measure, low, high in (("c", 0.6, 0.9), ("intercept", -0.5, 0.3)):
            centre = generator.uniform(low, high)
            figures = [round(centre + step, 2) for step in (0, -0.04, 0.03)][: (3, 3, 3, 1, 0)[study % 5]]
            printed = [f"{figure:.2f}".replace(".", decimal) for figure in figures]
            form = generator.choice([form for form in FORMS if decimal != "," or "{},{}" not in form])
            cells.append(form.format(*printed) if len(printed) == 3 else "".join(printed) or "NR")
            row |= dict(zip((measure, f"{measure}_lower", f"{measure}_upper"), figures, strict=False))
        clean.append(row)
        lines.append("\t".join([*cells, "1,5" if decimal == "," else "1.5"]))
    limits = {name: name for name in clean[0] if name.endswith(("lower", "upper"))}
    expected = extval.pool(pl.DataFrame(clean), **COLUMNS, **limits).table("estimates")
    assert_frame_equal(pooled(tmp_path, "\n".join(lines), **COLUMNS), expected)


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["70 (66-75)\t", "80 (SE 2)\t"], {"c": "c / 100"}),
        (["0.70\t(0.66 to 0.75)", "0.80 (SE 0.02)\tNR"], {"c": "c", "c_lower": "ci", "c_upper": "ci"}),
        (["70% (66%-75%)\tnot reported", "0.80\t0.02"], {"c": "c", "c_se": "ci"}),
        (["0.70 (0.66-0.75)\t", "0.80 (0.5-0.9)\t0.02"], {"c": "c", "c_se": "ci"}),
    ],
)
def test_other_places_for_the_interval(cells, options, tmp_path):
    clean = pl.DataFrame({"c": [0.7, 0.8], "low": [0.66, None], "high": [0.75, None], "se": [None, 0.02]})
    expected = extval.pool(clean, c="c", c_lower="low", c_upper="high", c_se="se").table("estimates")
    read = pooled(tmp_path, "\n".join(["c\tci", *cells]), **options)
    assert_frame_equal(read.select("estimate", "se"), expected.select("estimate", "se"))


@pytest.mark.parametrize(
    ("cell", "slope", "message"),
    [
        ("0.9 (0.12)", "slope", "row 2, column 'slope'.*does not say what follows"),
        ("0,9 (0,12)", "slope", "does not say what follows"),
        ("0.9 ± 0.12", "slope", "does not say what follows"),
        ("0.9 (90% CI 0.8-1.0)", "slope", "90% interval, but --reported-level is 0.95"),
        ("0.9 (0.95-1.0)", "slope", "cannot be more than"),
        ("0.9 (0.8-1.0)", "1 / slope", "cannot be carried through"),
    ],
)
def test_a_doubtful_cell_is_refused(cell, slope, message, tmp_path):
    with pytest.raises(ExtvalError, match=message):
        pooled(tmp_path, f"study\tslope\nA\t{cell}\nB\t1 (0.9-1.1)\n", slope=slope)
