import html
import re

from extval.analyses.registry.profiles import profiles
from extval.report.page import page
from extval.report.site.model_page import model_document


def page_text(registry, model_id):
    """What a model's page says."""
    snapshot = registry._snapshot()
    profile = next(each for each in profiles(snapshot) if each.model["model_id"] == model_id)
    body = re.sub(r"(?s)<(style|script).*?</\1>", "", page(model_document(profile, snapshot, "Site")))
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", body)).split()).replace("( ", "(")
