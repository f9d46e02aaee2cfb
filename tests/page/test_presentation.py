import csv
from html.parser import HTMLParser

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import seaborn as sns
from hypothesis import given
from hypothesis import strategies as st

import hospital
import invented
from clinembed import InputError, open_page, words
from clinembed.classification.comparison import Comparison
from clinembed.classification.results import fold_scores
from clinembed.classification.sentences import curves_finding, fold_table, recommendation
from clinembed.page.page import Page
from clinembed.page.prose import Prose
from clinembed.page.readable import readable
from clinembed.page.style import embedding_looks, panels, plain_log_ticks
from clinembed.page.tables import latex_text, to_html
from clinembed.params.loading import load_params
from clinembed.plots import prevalence_by_year, ranking_plot
from clinembed.stats.diagnostics import confusion
from clinembed.study.publishing import Folders

TRUTH = np.arange(400) < 200


@pytest.fixture
def page(tmp_path):
    return Page("04b", load_params("quick"), (tmp_path / "figures", tmp_path / "files"))


@given(st.text(st.sampled_from("<>&\"'/ script;!-"), min_size=1))
def test_a_cell_stays_text_in_html(text):
    parser, tags, data = HTMLParser(), [], []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.append(tag), data.append
    parser.feed(to_html(pd.DataFrame({text: [text]})))
    assert tags == ["table", "thead", "tr", "th", "tbody", "tr", "td"]
    assert data == [text, text]


def test_a_cell_stays_text_in_latex():
    assert latex_text(r"\input{x} 5% a_b −1 ＄") == r"\textbackslash{}input\{x\} 5\% a\_b $-$1 \$"


def test_a_cell_stays_text_in_a_sheet_and_report_text_stays_out_of_figures(page, tmp_path):
    frame = pd.DataFrame({"@name": ["=1+1"], "score": [-0.5]})
    page.table(frame, "open", "A caption.")
    page.table(frame, "quoting", "A caption.", private=True)
    assert sorted(path.name for path in (tmp_path / "figures/tables").iterdir()) == [
        "04b_open.csv",
        "04b_open.tex",
    ]
    with (tmp_path / "files/04b_quoting.csv").open() as file:
        assert list(csv.reader(file)) == [["'@name", "score"], ["'=1+1", "-0.5"]]


@pytest.fixture
def own_page(own_study, tmp_path, monkeypatch):
    """A page in a run on private reports, whose subgroup and label are words of their text."""
    table = hospital.export(40).assign(exam="CT chest with contrast")
    table["Report"] = "CT chest with contrast. Tumour within margin. " + table["Report"]
    corpus = {"deidentify": {"enabled": False}, "subgroups": ["exam"]}
    study = own_study(table, corpus, labels={"truth": {"title": "acute embolus"}})
    monkeypatch.setenv(*Folders(tmp_path, "quick").environment().popitem())
    return open_page("06", study), study.corpus.reports()["text"].head(4)


def test_a_table_that_quotes_reports_is_private_though_nobody_says_so(own_page, tmp_path):
    page, texts = own_page
    cuts = [texts, texts.str[:14], texts.str[27:55].str.upper() + "…", "Case 1: " + texts]
    frames = [pd.DataFrame({"note": cut, "n": 1}) for cut in cuts]
    frames += [frames[0].set_index("note"), frames[0].set_index("note").T]
    frames += [pd.DataFrame({"words": [["a", texts[0]]]}), pd.DataFrame({"text": ["Smith"]})]
    frames += [pd.DataFrame({"note": [*(f"row {n} of mine" for n in range(900)), texts[0]]})]
    for frame in frames:
        page.table(frame, "mine", "A caption.")
    page.data(frames[0], "fixed")
    plain = pd.DataFrame({"n": [1]})
    page.table(plain, "mine", "A caption.", data=frames[1])
    page.table(plain, "mine", f"The worst was: {texts[0]}")
    assert not [*tmp_path.glob("figures/**/*.csv"), *tmp_path.glob("reports/**/*.csv")]


def test_the_study_s_own_words_are_no_quotation(own_page, tmp_path):
    page, texts = own_page
    frame = pd.DataFrame({"standing": ["best", "within margin", "worse"], "label": "truth"})
    page.table(frame.assign(subgroup="CT chest with contrast"), "scores", "On each CT chest.")
    page.table(frame.assign(text=texts[0]), "checked", "A caption.", private=False)
    assert len(list(tmp_path.glob("figures/**/06_*.csv"))) == 2


def test_a_table_keeps_an_index_that_names_its_rows(page, tmp_path):
    def written(frame):
        page.table(frame, "t", "A caption.")
        return (tmp_path / "files/04b_t.csv").read_text().splitlines()

    counts = confusion(["yes", "no", "no"], ["yes", "yes", "no"], ["yes", "no"])
    assert written(counts) == ["truth,yes,no", "yes,1,0", "no,1,1"]
    assert "no & 1 & 1" in (tmp_path / "files/04b_t.tex").read_text()
    years = pd.DataFrame({"year": [2020, 2021, 2021], "n": [1, 2, 3]})
    assert written(years.query("n > 1")) == ["year,n", "2021,2", "2021,3"]
    assert written(years.groupby("year").sum()) == ["year,n", "2020,1", "2021,5"]
    assert written(years.groupby("year").agg(["sum"]))[0] == "year,n sum"
    assert written(years.describe())[1] == "count,3,3"


@pytest.mark.parametrize(
    "span", [(0.31, 0.38), (2.1, 2.4), (12, 70), (0.5, 9), (3, 40_000), (4.7e-4, 5.5e-4)]
)
def test_a_log_axis_has_numbers_however_short_it_is(span):
    figure, (ax,) = panels()
    ax.set(xscale="log", xlim=span)
    plain_log_ticks(figure)
    figure.draw_without_rendering()
    seen = [t for t in ax.get_xticklabels() if span[0] <= t.get_position()[0] <= span[1]]
    assert 2 <= len(seen) <= 5
    values = [float(tick.get_text().replace(",", "")) for tick in seen]
    assert values == pytest.approx([tick.get_position()[0] for tick in seen])


def test_every_model_has_a_colour_of_its_own():
    mine = {f"m{n}": {"estimator": "sklearn.svm.LinearSVC"} for n in range(5)}
    page = Page("06", load_params({"extends": "quick", "models": mine}), None)
    page.named(pd.DataFrame({"model": ["tried"], "embedding": "none"}))
    models = [*page.params.models.declared(), "tried"]
    assert len({page.palette[model] for model in models}) == len(models) > 10


def test_a_line_breaks_at_a_year_without_a_figure(page):
    rows = pd.DataFrame({"label": "a", "by": "year", "subgroup": ["2018", "2019", "2020", "2022"]})
    rows[["prevalence", "prevalence_low", "prevalence_high"]] = 0.2
    rows.loc[1, "prevalence"] = np.nan
    (line,) = prevalence_by_year(page, rows).axes[0].lines
    assert np.isnan(line.get_ydata()).tolist() == [False, True, False, True, False]
    assert prevalence_by_year(page, rows.assign(by="site")) is None


def test_the_margin_hangs_from_the_best_model_and_not_one_that_missed_its_target(page):
    rows = {
        "model": ["tfidf", "rules"],
        "f1": [0.7, 0.9],
        "standing": ["best", "misses the target"],
    }
    ranking = pd.DataFrame(rows).assign(embedding="none", device="cpu", recommended=False)
    ranking = ranking.assign(parameters=1, seconds_per_1000=1, f1_low=0.5, f1_high=1)
    (band,) = ranking_plot(page, ranking).axes[0].patches
    assert band.get_x() == pytest.approx(0.68)
    assert not ranking_plot(page, ranking.assign(f1=np.nan)).axes[0].patches


def test_a_finding_on_curves_rests_on_the_labels_with_positives_enough(page):
    rows = [("a", 40, 25, 0.5), ("a", 40, 90, 0.8), ("b", 4, 25, 1.0), ("b", 4, 90, 1.0)]
    curves = pd.DataFrame(rows, columns=["label", "positives", "size", "f1"])
    curves = curves.assign(name="TF-IDF", draw=0, f1_open=False)
    assert "all labels is 0.800 (TF-IDF). With 25 it is 0.500" in curves_finding(page.names, curves)
    assert curves_finding(page.names, curves.assign(f1_open=True)) == ""
    assert curves_finding(page.names, curves.query("label == 'b'")) == ""


def test_a_chapter_clears_its_own_old_files_alone(page, tmp_path):
    page.table(pd.DataFrame({"a": [1]}), "old", "A caption.")
    (tmp_path / "figures/05_other.png").touch()
    Page("04b", page.params, page.folders)
    assert [path.name for path in tmp_path.rglob("*.*")] == ["05_other.png"]


@pytest.mark.parametrize("layout", ["constrained", "tight"])
def test_a_figure_with_a_colour_bar_is_saved_and_keeps_its_layout(tmp_path, layout):
    page = Page("02", load_params("quick"), (tmp_path, tmp_path / "files"))
    figure, axes = plt.subplots(layout=layout)
    figure.colorbar(axes.imshow([[1, 2]]))
    engine = figure.get_layout_engine()
    page.figure(figure, "heat", "A caption.")
    assert (tmp_path / "02_heat.pdf").read_bytes()[:4] == b"%PDF"
    assert figure.get_layout_engine() is engine


def test_outside_a_run_a_page_writes_only_what_it_is_told_to_save(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = Page("04b", load_params("quick"), None)
    axes = sns.stripplot(x=[1, 2], hue=["word2vec", "none"], palette=page.palette)
    page.figure(axes.figure, "strips", "A caption.")
    page.data(pd.DataFrame({"a": [1]}), "classification")
    assert (list(tmp_path.iterdir()), plt.get_fignums()) == ([], [])
    saved = page.save("strips")
    assert [path.as_posix() for path in saved] == ["saved/04b_strips.png", "saved/04b_strips.pdf"]
    assert [path.read_bytes()[:4] for path in saved] == [b"\x89PNG", b"%PDF"]
    with pytest.raises(InputError, match="Did you mean 'strips'"):
        page.save("strip")


def test_a_column_s_name_says_how_it_is_worded(page):
    row = {"embedding": "jose", "f1": 0.5, "f1_low": 0.25, "f1_high": 0.75, "p_holm": 1e-5}
    row |= {"share_cut": 0.125, "training_seconds": 600.0, "label": 3}
    table = readable(page.names, pd.DataFrame([row]), declared=["jose", "glove"])
    assert table.iloc[0].to_dict() == {
        "Embedding": "JoSE (reports)",
        "F1": "0.500 (0.250 to 0.750)",
        "p after Holm": "<0.001",
        "Share cut": "12.5%",
        "Training time": "10 min",
        "Label": 3,
    }
    assert table.iloc[1, :2].tolist() == ["GloVe (reports)", "not run"]


def test_an_embedding_keeps_its_look_between_studies_and_shares_it_with_none():
    quick, full = (embedding_looks(load_params(name)) for name in ("quick", "full"))
    assert all(quick[name] == full[name] for name in quick.keys() & full.keys())
    assert len(set(full.values())) == len(full)


def test_a_fold_that_did_not_converge_is_flagged_and_counted(page):
    failed = invented.result(TRUTH, TRUTH & (np.arange(400) % 5 != 1), model="bilstm")
    failed.fits[1]["converged"] = False
    scores = fold_scores([failed])
    table = fold_table(page.names, "bilstm", scores, {}, {}).set_index("Embedding")
    assert table.loc["word2vec (reports) ‡", "F1"] == "0.800 (0.447)"
    assert "BiLSTM on word2vec (reports), fold 2" in page.names.footnotes(scores)
    assert table.loc["Keywords with negation", "Size"] == "not run"


def test_the_recommendation_says_when_keywords_win_and_when_labels_are_too_few(page):
    def advise(truth, rules, other):
        results = [
            invented.result(truth, rules, "rules", "none", 0.1),
            invented.result(truth, other),
        ]
        return recommendation(page.names, Comparison(results, page.params.statistics, 0))

    worse, few = TRUTH & (np.arange(400) > 60), np.arange(400) < 6
    assert "use keywords with negation: F1 1.000" in advise(TRUTH, TRUTH, worse)
    assert "use “Logistic on word2vec" in advise(TRUTH, worse, TRUTH)
    assert "It ties with" in advise(TRUTH, TRUTH, TRUTH)
    assert "too few labels to decide" in advise(few, few, few)


def test_rounding_never_tells_a_lie():
    assert [words.percent(x) for x in (0, 1e-4, 0.9999, 1)] == ["0.0%", "<0.1%", ">99.9%", "100.0%"]
    assert [words.number(x, signed=True) for x in (-1e-5, -0.25, 0.25)] == [
        "0.000",
        "−0.250",
        "+0.250",
    ]


def test_equations_become_mathml_and_links_lead_to_pages():
    html = Prose().render("See [this](02_background.ipynb): $a_i$ and\n\n$$\\frac{x}{y}$$")
    assert 'href="02_background.html"' in html
    assert ("<msub>" in html, "<mfrac>" in html, "$" in html) == (True, True, False)
