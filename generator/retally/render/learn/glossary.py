"""The catalogue of metrics, as a page."""

from markupsafe import Markup

from retally.catalogue import Metric, metrics
from retally.render.markup import both, escape, escape_plain
from retally.render.maths import mathml
from retally.render.page import DERIVATIONS, GLOSSARY, Page, Publication
from retally.render.working import glossary_anchor

# Each heading, and the derivations whose metrics stand under it.
_TOPICS = {
    "Cases and validity": ("validity",),
    "Accuracy": ("accuracy", "wilson", "balanced-accuracy", "constant-answer", "per-label"),
    "Probabilities": ("brier", "skill", "log-loss", "auroc", "reliability"),
    "Comparing arms": ("paired", "agreement", "bootstrap", "mcnemar", "holm"),
    "Latency": ("latency",),
    "Consequences": ("consequences",),
    "Scores and thresholds": ("thresholds", "roc", "precision-change"),
}


def write_glossary(publication: Publication) -> None:
    page = Page(publication, GLOSSARY, "Glossary", ("Learn",))
    page.use("learn.css")
    order = [derivation for derivations in _TOPICS.values() for derivation in derivations]
    ordered = sorted(metrics().values(), key=lambda metric: order.index(metric.derivation))
    topics = {
        title: _entries(page, [metric for metric in ordered if metric.derivation in derivations])
        for title, derivations in _TOPICS.items()
    }
    page.write("learn/glossary", topics=topics)


def _entries(page: Page, entries: list[Metric]) -> Markup:
    html_target, twin_target = (page.page_href(DERIVATIONS, suffix=suffix) for suffix in ("html", "md"))
    html = plain = ""
    for metric in entries:
        anchor, coordinates = glossary_anchor(metric), ", ".join(metric.coordinates) or "none"
        title = metric.title + " at a threshold" * (
            "threshold" in metric.coordinates and metric.unit == "share"
        )
        formula = (
            metric.formula and f'<div class="formula" tabindex="0">{mathml(metric.formula, "block")}</div>'
        )
        html += (
            f'<div class="entry" id="{anchor}"><h3>{escape(title)}</h3>'
            f"<p>{escape(metric.question)}</p>{formula}"
            f'<p class="facts"><code>{escape(metric.name)}</code> Coordinates: {coordinates}. '
            f"Eligible: {escape(metric.eligible)}. "
            f'<a href="{html_target}#{metric.derivation}">Derivation</a></p></div>'
        )
        plain += (
            f'### <a id="{anchor}"></a>{escape_plain(title)}\n\n{escape_plain(metric.question)}\n\n'
            + (metric.formula and f"$$\n{metric.formula}\n$$\n\n")
            + f"`{metric.name}`. Coordinates: {coordinates}. Eligible: {escape_plain(metric.eligible)}. "
            f"[Derivation]({twin_target}#{metric.derivation})\n\n"
        )
    return both(f'<div class="glossary">{html}</div>', plain.rstrip())
