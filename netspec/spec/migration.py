"""The spec in a run folder of format 1, with the keys that keep its saved networks as they were.

Format 2 changed three defaults. Each old one can still be asked for, and here it is.
"""

from netspec.spec.tree import Map, Text

# A run folder's spec says under this key what made it.
PROVENANCE = "provenance"


def migrate(document: Map, provenance: Map) -> None:
    """Add those keys in place, to whatever was written in the same file as the provenance."""
    if "versions" not in provenance or "format" in provenance or provenance.at is None:
        return
    yes = Text("true", provenance.at)

    def stored(section: str) -> list[Map]:
        entries = (entry for _, entry in document.section(section).entries())
        return [entry for entry in entries if entry.at and provenance.at and entry.at.source == provenance.at.source]

    for layer in stored("layers"):
        if layer.get("integrate") == "input" and layer.get("dt") != "1.0":
            layer.setdefault("initial_net", Text("0", provenance.at))
            layer.setdefault("clamp_holds_net", yes)
    for projection in stored("projections"):
        if projection.section("pattern") and {"file", "values"} & projection.section("init").keys():
            projection.section("pattern").setdefault("prune", yes)
    for source in (*stored("data"), *stored("codes")):
        if str(source.get("file")) in provenance.section("sha256"):
            source.setdefault("legacy_reading", yes)
