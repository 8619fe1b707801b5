"""The answer for each market, as the page, the Markdown summary and the terminal give it."""

import re
from io import StringIO
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from tapereader.report import cartpole, wording
from tapereader.report.blocks import Cell, Table
from tapereader.report.study import Study

TERMINAL_STYLES = {"beats": "bold blue", "loses": "dark_orange3"}


class Answer(NamedTuple):
    name: str
    title: str
    sentence: str
    setting: str
    table: Table


def answers(study: Study) -> list[Answer]:
    trading = [
        Answer(
            market.name,
            market.title,
            wording.market_answer(market.scores),
            wording.setting(market),
            wording.market_table(market),
        )
        for market in study.markets
    ]
    return trading + [
        Answer(
            one.name,
            one.title,
            cartpole.sentence(one.scores),
            cartpole.SETTING,
            cartpole.table(one),
        )
        for one in study.cartpoles
    ]


def markdown(study: Study) -> str:
    parts = ["# Results", _escaped(" ".join(wording.study_answer(study)))]
    if study.markets:
        parts.append("Wealth starts at 10,000, and every figure is after costs.")
    for answer in answers(study):
        table = answer.table
        rules = ["---" if i < table.text_columns else "---:" for i in range(len(table.header))]
        rows = [[_escaped(_plain(cell)) for cell in row] for row in table.cells]
        parts += [
            f"## {_escaped(answer.title)}",
            f"**{_escaped(answer.sentence)}** {_escaped(answer.setting)}",
            "\n".join(f"| {' | '.join(row)} |" for row in [table.header, rules, *rows]),
        ]
    return "\n\n".join(parts) + "\n"


def print_answers(study: Study, console: Console) -> None:
    for answer in answers(study):
        table = RichTable(box=box.SIMPLE_HEAD, show_edge=False, min_width=60)
        for column, name in enumerate(answer.table.header):
            table.add_column(
                name,
                justify="left" if column < answer.table.text_columns else "right",
                overflow="fold",
            )
        for row in answer.table.cells:
            table.add_row(*(Text(_plain(c), TERMINAL_STYLES.get(c.outcome, "")) for c in row))
        console.print(Text.assemble("\n", (f"{answer.title}: ", "bold"), answer.sentence), table)
    console.print(Text("\n".join(["", *wording.study_answer(study)]), "bold"))


def plain_text(study: Study) -> str:
    console = Console(file=StringIO(), width=100, color_system=None, force_jupyter=False)
    with console.capture() as captured:
        print_answers(study, console)
    return captured.get().strip()


def _plain(cell: Cell) -> str:
    return f"{cell.text} ({cell.aside})" if cell.aside else cell.text


def _escaped(text: str) -> str:
    """An underscore inside a word is already plain text in Markdown."""
    markup = r"[\\`*\[\]<>|&~$]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])"
    return re.sub(markup, r"\\\g<0>", " ".join(text.split()))
