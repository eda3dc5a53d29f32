"""The provenance of Roman glass: which elements tell two furnace sites apart, and how well.

Run it with `python examples/roman_glass.py FILE`. FILE is a CSV with a column for each element and the site in
`label`. docs/how-to/features.md shows the results for waste glass from Leicester and Mancetter.
"""

import argparse
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from ramnet import BayesClassifier, KarhunenLoeve, NTupleClassifier, TemplateClassifier
from ramnet.features.scores import fisher_weight

LEARNERS = {
    "template": TemplateClassifier(),
    "bayes": BayesClassifier(),
    "ntuple": NTupleClassifier(),
    "ntuple, the 5 elements of highest Fisher weight": make_pipeline(
        SelectKBest(fisher_weight, k=5), NTupleClassifier()
    ),
    "ntuple, 2 Fisher-weighted components": NTupleClassifier(project=KarhunenLoeve(2, scaling="fisher")),
}


def draw(X: pd.DataFrame, y: pd.Series, path: Path) -> None:
    figure = Figure(figsize=(9, 3.2), layout="constrained")
    for place, (scaling, title) in enumerate(
        {"none": "As measured", "standard": "Standardised", "fisher": "Fisher-weighted"}.items()
    ):
        transform = KarhunenLoeve(2, scaling=scaling)
        points = transform.fit_transform(X, y)
        axes = figure.add_subplot(1, 3, place + 1, xticks=[], yticks=[], xlabel="first component")
        axes.set_title(f"{title}: {transform.information_kept_:.0%} kept")
        for site in sorted(set(y)):
            axes.scatter(points[y == site, 0], points[y == site, 1], 16, alpha=0.8, linewidths=0, label=site)
    figure.axes[0].set_ylabel("second component")
    figure.axes[0].legend()
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--output", "-o", type=Path, default=Path("glass.png"), help="the picture")
    given = parser.parse_args()
    X = pd.read_csv(given.file)
    y = X.pop("label")

    weights = pd.Series(fisher_weight(X, y), X.columns).nlargest(5)
    print("Fisher weights:", ", ".join(f"{element} {weight:.2f}" for element, weight in weights.items()))
    draw(X, y, given.output)

    # A hundred specimens are too few for a test set. Elements and components are chosen again inside each fold.
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=4, random_state=0)
    for name, learner in LEARNERS.items():
        print(f"{name}: {cross_val_score(learner, X, y, cv=folds, error_score='raise').mean():.1%}")


if __name__ == "__main__":
    main()
