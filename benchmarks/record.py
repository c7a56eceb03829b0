"""Run peers on cases, and keep their structural errors in recorded.csv, where blank errors mean no answer."""

from __future__ import annotations

import sys
import zlib
from pathlib import Path

import networks
import numpy as np
import pandas as pd
import peers
import readings
from measures import shd

FILE = Path(__file__).with_name("recorded.csv")
KEY = ["case", "seed", "peer"]


def load(name: str, folder: Path | None, seed: int) -> networks.Case:
    return (readings if ":" in name else networks).load(name, folder, seed)


def checksum(data: pd.DataFrame) -> int:
    cells = [c.cat.codes if c.dtype == "category" else np.rint(c * 1e4) for _, c in data.items()]
    return zlib.crc32(np.array(cells, "<i8").tobytes())


def read() -> pd.DataFrame:
    return pd.read_csv(FILE, dtype={"version": str, "limit": "Int64", "errors": "Int64"})


def recorded_errors(name: str, seed: int, case: networks.Case) -> dict[str, int]:
    """The errors of each peer that answered on exactly these rows."""
    records = read()
    records = records[(records.case == name) & (records.seed == seed)]
    if records.empty or (records.checksum != checksum(case.train)).any():
        raise SystemExit(f"No peers are recorded on these rows of {name} at seed {seed}. Run benchmarks/record.py.")
    return records.set_index("peer").errors.dropna().to_dict()


def record(name: str, seed: int, case: networks.Case, peer: str, limit: int) -> None:
    errors = None
    try:
        errors = shd(case.truth, peers.run(peer, case.train, limit, repeats=0)[1])
    except TimeoutError as error:
        print(f"{name}: {error}", file=sys.stderr)
    row = [name, seed, peer, peers.version(peer), limit, checksum(case.train), errors]
    records = read()
    records = pd.concat([records, pd.DataFrame([row], columns=records.columns).astype(records.dtypes)])
    records.drop_duplicates(KEY, keep="last").sort_values(KEY).to_csv(FILE, index=False)
    print(name, peer, errors, flush=True)


if __name__ == "__main__":
    parser = networks.parser(__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help="default: all that are recorded")
    parser.add_argument("--peers", nargs="+", choices=peers.NAMES, help="default: those recorded on the case")
    parser.add_argument("--limit", type=int, default=60, help="seconds of CPU for one peer on one case")
    options = parser.parse_args()
    earlier = read()
    for name in options.cases or earlier.case.unique():
        case = load(name, options.networks, options.seed)
        for peer in options.peers or earlier.peer[earlier.case == name].unique():
            record(name, options.seed, case, peer, options.limit)
