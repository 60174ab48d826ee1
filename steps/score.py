#!/usr/bin/env python3
"""Score a hypothesis RTTM against a reference RTTM, as NIST's md-eval does."""

import json
import logging
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from diar.command.options import Parser, run, settings_from
from diar.errors import DiarError
from diar.evaluate.bootstrap import paired_bootstrap
from diar.evaluate.der import Comparison, pool, score, score_corpus, scored_recordings
from diar.evaluate.protocol import STANDARD, Protocol
from diar.evaluate.recordings import match_ids, some
from diar.evaluate.reference import Reference
from diar.io.rttm import read_references, read_rttm
from diar.io.spreadsheets import format_csv
from diar.io.uem import read_uem
from diar.report.tables import DER_COLUMNS, OTHER_COLUMNS, Table
from diar.turns import Region, Turn

log = logging.getLogger(__name__)
FORMAT_VERSION = 1


def parse() -> Namespace:
    parser = Parser(__doc__)
    parser.add_option("uem", None, "Regions to score; without it, the reference's extent")
    parser.add_settings(Protocol)
    parser.add_option("all", False, "Add JER, SAD error, speaker counts and the three protocols")
    parser.add_option("compare", None, "A second RTTM: give the difference with a 95% interval")
    parser.add_option("json", False, "Print one JSON object")
    parser.add_option("csv", False, "Print CSV")
    parser.add_argument("reference", metavar="REF")
    parser.add_argument("hypothesis", metavar="HYP")
    args = parser.parse_args()
    if args.json and args.csv:
        parser.error("choose one of --json and --csv")
    return args


def main() -> None:
    args = parse()
    protocol = settings_from(args, Protocol)
    references = read_references(args.reference)
    uem = read_uem(args.uem) if args.uem else None
    if uem is not None and references:
        if not uem:
            raise DiarError(f"{args.uem}: lists no region to score")
        uem = {without_suffix(name, references): regions for name, regions in uem.items()}
        match_ids(args.uem, uem, args.reference, references)
    hypotheses = read_hypothesis(args.hypothesis, args.reference, references, uem)
    errors = score_corpus(references, hypotheses, uem, protocol)
    if not errors:
        raise DiarError(f"{args.reference}: nothing to score: it has no turns")

    regions = "the UEM" if uem else "each reference from its first record to its last (no UEM)"
    if uem and not set(references) <= set(uem):
        regions += ", or the reference's extent in a recording that the UEM lacks"
    result: dict[str, Any] = {
        "version": FORMAT_VERSION,
        "protocol": asdict(protocol) | {"scored_region": regions},
        "total": pool(errors.values()).summary(),
        "recordings": {recording: each.summary() for recording, each in errors.items()},
    }
    if args.all:
        result |= all_scores(references, hypotheses, uem, protocol)
    caption = f"Percent; {protocol}; scored region: {regions}"
    notes = []
    if args.compare:
        rival = read_hypothesis(args.compare, args.reference, references, uem)
        rival_errors = [
            score(references.get(id_, []), rival.get(id_, []), (uem or {}).get(id_), protocol)
            for id_ in errors
        ]
        difference = paired_bootstrap(list(errors.values()), rival_errors)
        result["comparison"] = {"with": args.compare, **difference._asdict()}
        notes = [f"DER minus that of {args.compare}: {difference}"]

    rows = [*result["recordings"].items(), ("TOTAL", result["total"])]
    if args.json:
        print(json.dumps(result, indent=2))
    elif args.csv:
        table = [{"recording": name, **row, **result["protocol"]} for name, row in rows]
        if args.compare:
            table[-1]["comparison"] = result["comparison"]
        print(format_csv(table), end="")
    else:
        columns = DER_COLUMNS | (OTHER_COLUMNS if args.all else {})
        print(error_table("Diarization error", caption, columns, rows, notes), end="")
        for name, other in STANDARD.items():
            if args.all and other != protocol:
                inner = [(recording, row["protocols"][name]) for recording, row in rows]
                caption = f"Percent; {other}"
                print(f"\n{error_table('Diarization error', caption, DER_COLUMNS, inner)}", end="")


def without_suffix(name: str, references: Mapping[str, Reference]) -> str:
    """Some of NIST's UEM files name the audio file, not the recording."""
    return stem if name not in references and (stem := Path(name).stem) in references else name


def read_hypothesis(
    path: str,
    reference_path: str,
    references: Mapping[str, Reference],
    uem: Mapping[str, list[Region]] | None,
) -> dict[str, list[Turn]]:
    hypotheses = read_rttm(path)
    unknown = set(hypotheses) - {*references, *(uem or ())}
    match_ids(path, unknown | (hypotheses.keys() & references), reference_path, references)
    if unknown:
        fate = "counted as false alarm" if uem is None else "not scored, being outside the UEM"
        log.warning("%s has nothing for %s: %s", reference_path, some(unknown), fate)
    return hypotheses


def all_scores(
    references: Mapping[str, Reference],
    hypotheses: Mapping[str, list[Turn]],
    uem: Mapping[str, list[Region]] | None,
    protocol: Protocol,
) -> dict[str, Any]:
    # pyannote.metrics takes longer to import than DER takes to compute.
    from diar.evaluate.scores import all_protocols, measure, summarise

    scores = {}
    for recording in scored_recordings(references, hypotheses, uem):
        comparison = Comparison(
            references.get(recording, Reference()),
            hypotheses.get(recording, []),
            (uem or {}).get(recording),
            all_protocols(protocol),
        )
        scores[recording] = measure(comparison, protocol)
    return summarise(scores, protocol)


def error_table(
    title: str,
    caption: str,
    columns: Mapping[str, str],
    rows: list[tuple[str, dict[str, Any]]],
    notes: list[str] | None = None,
) -> Table:
    cells = [[name, *(row[key] for key in columns)] for name, row in rows]
    return Table(title, caption, ["recording", *columns.values()], cells, notes or [])


if __name__ == "__main__":
    run(main)
