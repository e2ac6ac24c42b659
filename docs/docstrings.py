"""Turns the package's docstrings into Markdown for the API page."""

import re

import griffe

_RULES = (
    (r"(?:^>>> .*\n(?:.+\n)*)", "\n```pycon\n\\g<0>```\n"),
    (r"^(\w+)\n-{3,}\n", "**\\1**\n\n"),
    (r"^(\w+(?:, \w+)*) : ", "- **`\\1`**: "),
)


class AsMarkdown(griffe.Extension):
    def on_instance(self, *, obj, **kwargs):
        if obj.docstring:
            for pattern, replacement in _RULES:
                text = obj.docstring.value.rstrip() + "\n"
                obj.docstring.value = re.sub(pattern, replacement, text, flags=re.M)
