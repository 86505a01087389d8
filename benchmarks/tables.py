"""Markdown tables, printed a row at a time."""


def row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def header(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def microseconds(seconds):
    return f"{seconds * 1e6:,.{2 if seconds < 1e-5 else 1}f}"
