"""tests/style_sheet.py FILE: finds what does not parse, and unused or undefined variables."""
import pathlib
import re
import sys

import tinycss2


def errors_in(rules):
    for rule in rules:
        if rule.type == "error":
            yield rule
        elif rule.type == "at-rule":
            yield from errors_in(tinycss2.parse_rule_list(rule.content or []))
        elif rule.type == "qualified-rule":
            yield from errors_in(tinycss2.parse_declaration_list(rule.content))


text = pathlib.Path(sys.argv[1]).read_text()
faults = [f"line {error.source_line}: {error.message}"
          for error in errors_in(tinycss2.parse_stylesheet(text))]
defined, used = set(re.findall(r"(--[\w-]+):", text)), set(re.findall(r"var\((--[\w-]+)", text))
faults += [f"{name} is {'not used' if name in defined else 'not defined'}"
           for name in defined ^ used]
sys.exit("\n".join(faults) or None)
