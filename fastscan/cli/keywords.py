"""Translate the Python keywords in the library's messages to command-line options."""

import re

# The library writes a keyword as `name=value`, or as `name` if it is in `OPTIONS`.
KEYWORD_PATTERN = re.compile(r"`(?P<name>[a-z_]+)(?:=(?P<value>[^`]+))?`")
# The options whose names differ from their keyword, and those that messages name without a value.
OPTIONS = {
    "background": "-b",
    "downstream": "--downstream",
    "learn_unaligned": "`learn --unaligned`",
    "pvalue": "-p",
    "regions": "--regions",
    "sample_peak_sites": "`dependencies --unaligned`",
    "score_background": "--score-background",
    "select": "--motif",
    "start": "--start",
    "upstream": "--upstream",
}


def translate_keywords(message: str) -> str:
    """Replace `values='counts'` with --values counts, `skip_invalid=True` with the flag, etc."""
    return KEYWORD_PATTERN.sub(_translate_keyword, message)


def _translate_keyword(match: re.Match[str]) -> str:
    name = match["name"]
    value = match["value"]
    if value is None:
        return OPTIONS.get(name, match[0])
    option = OPTIONS.get(name, "--" + name.replace("_", "-"))
    return option if value == "True" else f"{option} {value.strip("'")}"
