#!/usr/bin/env python3
"""Draws docs/benchmarks.svg from the table in docs/performance.md. It needs matplotlib."""

from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parent.parent / "docs"

rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in (DOCS / "performance.md").read_text().splitlines()]
# These rows have another peer than CGNS.
OTHER_PEERS = ("one walk by libhdf5", "Python", "async=on")
timed = [row for row in rows if len(row) == 7 and row[2][:1].isdigit()
         and not any(words in " ".join(row) for words in OTHER_PEERS)]
speedups = {work.replace("`", ""): float(peer) / float(ours) for work, ours, peer, *_ in timed
            if not work.startswith("…") and not (" 1 GB" in work and ", C," not in work)}

plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "parcgns", "font.size": 9})
figure, axes = plt.subplots(figsize=(8, 0.28 * len(speedups) + 0.8), layout="constrained")
bars = axes.barh(list(speedups), [speedup - 1 for speedup in speedups.values()], left=1,
                 color=["#2a6f97" if speedup >= 1 else "#c1666b" for speedup in speedups.values()])
axes.bar_label(bars, [f"{speedup:.2g}×" if speedup < 10 else f"{speedup:.0f}×" for speedup in speedups.values()], padding=3)
axes.set(xscale="log", xlim=(0.3, 250), xlabel="Times as fast as with CGNS 4.5.0")
axes.set_xticks([0.5, 1, 2, 5, 10, 20, 50, 100], labels=["0.5", "1", "2", "5", "10", "20", "50", "100"])
axes.axvline(1, color="black", linewidth=0.8)
axes.invert_yaxis()
axes.spines[["top", "right"]].set_visible(False)
figure.savefig(DOCS / "benchmarks.svg", metadata={"Date": None, "Creator": None})
