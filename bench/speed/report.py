"""The speed table and its plot."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..runner.tables import markdown
from .case import US


def duration(seconds: float) -> str:
    unit, factor = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{float(f'{seconds * factor:.3g}'):g} {unit}"


def table(rows: pd.DataFrame) -> str:
    lines, last = [], None
    for (case, name), runs in rows.groupby(["case", "contender"], sort=False):
        first = runs.iloc[0]
        ratios = " / ".join(f"{ratio:.3g}" for ratio in runs["ratio"])
        if name == US:
            ratios = f"({first.seconds / runs.seconds.iloc[-1]:.2f} from threads)" * (len(runs) > 1)
        times, memory = " / ".join(map(duration, runs.seconds)), f"{runs.memory.max() / 2**20:.0f}"
        lines.append([case * (case != last), name, times, ratios, memory, first.quality])
        last = case
    threads = " / ".join(map(str, rows.threads.unique()))
    header = ["Work", "Contender", f"Time on {threads} threads", "Its time over ours"]
    return markdown([*header, "Extra MiB", "Quality"], lines)


def evaluation_means(rows: pd.DataFrame) -> str:
    peers = rows[(rows.group == "evaluation") & rows.contender.str.startswith("numpy")]
    best = peers.groupby(["threads", "case"]).ratio.min()
    return "\n".join(
        f"Evaluation against the best numpy, geometric mean on {threads} thread(s): {mean:.2f}"
        for threads, mean in np.exp(np.log(best).groupby("threads").mean()).items()
    )


def plot(rows: pd.DataFrame, path: Path) -> None:
    peers = rows[rows.contender != US]
    labels = peers.case + " | " + peers.contender
    position = labels.map({label: i for i, label in enumerate(labels.unique())})
    figure = Figure(figsize=(9, 1.4 + 0.22 * labels.nunique()), layout="constrained")
    ax = figure.add_subplot(xscale="log", xlabel="The peer's time over steadfit's")
    for (threads, runs), marker in zip(peers.groupby("threads"), "oxs^v", strict=False):
        ax.plot(runs.ratio, position[runs.index], marker, mfc="none", label=f"{threads} thread(s)")
    ax.axvline(1, color="gray", linewidth=1)
    ax.set_yticks(range(labels.nunique()), labels.unique(), fontsize="small")
    ax.set_ylim(labels.nunique(), -1)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.grid(alpha=0.25)
    figure.legend(loc="outside upper right", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)


def report(records: list[dict[str, Any]], stem: Path) -> None:
    rows = pd.DataFrame(records)
    ours = rows[rows.contender == US].set_index(["case", "threads"]).seconds
    rows["ratio"] = rows.seconds / ours[list(zip(rows.case, rows.threads, strict=True))].to_numpy()
    parts = [table(part) for part in (rows[rows.headline], rows[~rows.headline]) if len(part)]
    text = "\n\n".join([*parts, evaluation_means(rows)]) + "\n"
    stem.with_suffix(".md").write_text(text, encoding="utf-8")
    print(text)
    if (rows.headline & (rows.contender != US)).any():
        plot(rows[rows.headline], stem.with_suffix(".png"))
