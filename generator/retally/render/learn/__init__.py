"""The derivations, the glossary and the lessons."""

from retally.render.learn.glossary import write_glossary
from retally.render.page import Publication


def write(publication: Publication) -> None:
    """Add the teaching pages. Lessons link to the study pages that the publication already holds."""
    write_glossary(publication)
