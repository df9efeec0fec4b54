"""From the MyST that the chapters use to Markdown that any notebook editor shows.

A directive or role that is not known here is an error, so that no reader meets one raw.
"""

import re

from pybtex.plugin import find_plugin
from pybtex.richtext import Text

from api_markdown import api_markdown
from book_index import Target

DIRECTIVE = re.compile(
    r"^(?P<fence>`{3,}|:{3,})\{(?P<name>[\w:-]+)\} *(?P<title>.*)\n"
    r"(?P<options>(?::[\w-]+:.*\n)*)(?P<body>(?s:.*?))^(?P=fence)$",
    re.MULTILINE,
)
ROLE = re.compile(r"\{(?P<name>[\w:]+)\}`(?:(?P<text>[^`<]+?)\s*<)?(?P<key>[^`>]+)>?`")
LABEL = re.compile(r"^\([\w-]+\)=\n", re.MULTILINE)
HEADING = re.compile(r"^##+ .+", re.MULTILINE)
EQUATION_LABEL = re.compile(r"\$\$ *\((?P<label>[\w-]+)\)$", re.MULTILINE)
DEFINED_TERM = re.compile(r"^(?P<term>.+?)\.?\n: ", re.MULTILINE)
LINKED_FILE = re.compile(r"(?<=\]\()(?P<page>[\w-]+)\.(?:md|ipynb)(?=\))")

# A browser percent-encodes these in any link, so no notebook's heading may hold them.
URL_SAFE = str.maketrans({"μ": "mu", "γ": "gamma", "–": "-", '"': "'"})

ADMONITIONS = {"admonition", "note", "tip", "warning", "important"}
PYTHON_ROLES = {"class", "func", "meth", "data", "mod"}

BOX = '<div style="border-left: 4px solid #0072b2; padding-left: 1em">\n\n{}\n\n</div>'
FOLD = "<details>\n<summary><b>{}</b></summary>\n\n{}\n\n</details>"


class PlainMarkdown:
    """Converts one page's cells, in order. Links lead to ``site``, or else to sibling notebooks."""

    def __init__(self, index, page, site=""):
        self.index = index
        self.page = page
        self.site = site
        self.box_names = iter(index.box_names[page])

    def convert(self, text):
        text = DIRECTIVE.sub(self._directive, text)
        text = LABEL.sub("", text)
        text = HEADING.sub(lambda found: found[0].translate(URL_SAFE), text)
        text = EQUATION_LABEL.sub(self._equation_tag, text)
        text = DEFINED_TERM.sub(self._defined_term, text)
        text = LINKED_FILE.sub(lambda found: self._url(found["page"]), text)
        return ROLE.sub(self._role, text)

    def _defined_term(self, found):
        stop = "" if found["term"].endswith("?") else "."
        return f"- **{found['term']}{stop}** "

    def _equation_tag(self, found):
        number = self.index.targets[found["label"]].text.strip("()")
        return f"\\tag{{{number}}}\n$$"

    def _directive(self, found):
        name = found["name"]
        if name == "bibliography":
            return self._bibliography()
        if name == "eval-rst":
            return api_markdown(found["body"])
        if name == "prf:proof":
            return self._proof(found)
        if name.startswith("prf:"):
            title = next(self.box_names)
            if found["title"]:
                title += f" ({found['title']})"
            return self._box(title, found)
        if name in ADMONITIONS:
            return self._box(found["title"] or name.title(), found)
        raise self._unknown(name)

    def _body(self, directive):
        return DIRECTIVE.sub(self._directive, directive["body"].strip())

    def _proof(self, directive):
        body = self._body(directive)
        gap = "\n\n" if body.endswith("$$") else " "
        return f"*Proof.* {body}{gap}∎"

    def _box(self, title, directive):
        body = self._body(directive)
        if "dropdown" in directive["options"]:
            return FOLD.format(title, body)
        return BOX.format(f"**{title}**\n\n{body}")

    def _role(self, found):
        name = found["name"]
        key = found["key"]
        if name == "glue:text":
            return self._glued_text(key)
        if name == "cite:t":
            return self._citations(key, "[{authors} ({year})]({url})")
        if name == "cite:p":
            return "(" + self._citations(key, "[{authors}, {year}]({url})") + ")"
        target = self._target(name, key)
        url = self._url(target.page, target.heading)
        return f"[{found['text'] or target.text}]({url})"

    def _glued_text(self, reference):
        """Return the value of ``page.ipynb::key:format``, where page and format are optional."""
        file, _, key_and_format = reference.rpartition("::")
        key, _, format_spec = key_and_format.partition(":")
        page = file.removesuffix(".ipynb") or self.page
        return format(self.index.glued[page, key], format_spec)

    def _target(self, role, key):
        if role == "doc":
            return Target(key, "", self.index.titles[key])
        if role in {"ref", "eq", "prf:ref"}:
            return self.index.targets[key]
        if role in PYTHON_ROLES:
            shown = key.rpartition(".")[2] if key.startswith("~") else key
            heading = key.lstrip("~") if self.page == "api" else ""
            return Target("api", heading, f"`{shown}`")
        raise self._unknown(role)

    def _unknown(self, name):
        return ValueError(f"{self.page}: the reader's edition has no form for {{{name}}}.")

    def _url(self, page, heading=""):
        if self.site and page != self.page:
            address = f"{self.site}/book/{page}.html"
            anchor = _site_anchor(heading)
        else:
            address = f"{page}.ipynb"
            anchor = _notebook_anchor(heading)
        if not anchor:
            return address
        if page == self.page:
            return f"#{anchor}"
        return f"{address}#{anchor}"

    def _citations(self, keys, template):
        url = self._url("bibliography")
        links = []
        for key in keys.split(","):
            work = self.index.references[key.strip()]
            link = template.format(authors=_authors(work), year=work.fields["year"], url=url)
            links.append(link)
        return "; ".join(links)

    def _bibliography(self):
        style = find_plugin("pybtex.style.formatting", "plain")()
        items = []
        for entry in style.format_entries(self.index.references.values()):
            words = entry.text.render_as("html").split()
            items.append("- " + " ".join(words))
        return "\n".join(items)


def _site_anchor(heading):
    """Spell a heading's anchor as docutils does."""
    return re.sub(r"[^a-z0-9]+", "-", heading.lower()).strip("-")


def _notebook_anchor(heading):
    """Spell a heading's anchor as JupyterLab does. It misses if punctuation is percent-encoded."""
    return re.sub(r"[`*]", "", heading.translate(URL_SAFE)).replace(" ", "-")


def _authors(work):
    surnames = []
    for person in work.persons.get("author") or work.persons["editor"]:
        latex = " ".join(person.prelast_names + person.last_names)
        surnames.append(str(Text.from_latex(latex)))
    if len(surnames) > 2:
        return f"{surnames[0]} et al."
    return " and ".join(surnames)
