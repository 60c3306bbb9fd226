"""`sortline check`."""

import json
from dataclasses import asdict

import typer

from sortline.commands.options import Json, LineFile, Rate


def check(line_file: LineFile, rate: Rate = None, as_json: Json = False) -> None:
    """Check the files, the cameras, the PLC and the disk. Nothing fires. Exits with 1 if any check fails.

    Example: sortline check my-line/line.toml --rate 250
    """
    from controller.checkup import Checkup, Finding

    findings: list[Finding] = []

    def tell(finding: Finding) -> None:
        findings.append(finding)
        if not as_json:
            print(f"{'ok' if finding.good else 'FAIL':4}  {finding.subject}: {finding.text}", flush=True)

    Checkup(line_file, rate, tell).run()
    if as_json:
        print(json.dumps([asdict(finding) for finding in findings]))
    if not all(finding.good for finding in findings):
        raise typer.Exit(1)
