"""The times that `compare.py` gathers, as Markdown and as a plot."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

PEERS = ("default", "tuned", "library", "before")
LONGEST_WINDOW = 128  # scoring at most this many flows is a matter of latency


@dataclass(frozen=True)
class Timing:
    """Who was timed, and how."""

    code: str  # weir, rung:IDEA, a library's name, default, tuned or before
    precision: str
    form: str = ""

    @property
    def role(self) -> str:
        if self.code == "weir" or self.code.startswith("rung:"):
            return "weir"
        return self.code if self.code in PEERS else "library"

    def __str__(self) -> str:
        words = [self.code if self.role == "library" else self.precision, self.form.partition(";")[0]]
        return " ".join(filter(None, words))


@dataclass
class Race:
    """All the turns at one work."""

    work: str
    compiling: bool = False
    compilable: bool = False
    turns: int = 0
    copies: int = 1
    flows: int = 0  # in a round
    floors: dict[str, float] = field(default_factory=dict)  # seconds, by precision
    times: dict[Timing, list[Mapping[str, float]]] = field(default_factory=dict)
    problems: dict[str, str] = field(default_factory=dict)

    @property
    def is_latency(self) -> bool:
        return self.work.startswith("score/") and int(self.work.split("/")[-1]) <= LONGEST_WINDOW

    def add(self, timing: Timing, figures: Mapping[str, float]) -> None:
        self.times.setdefault(timing, []).append(figures)

    def seconds(self, timing: Timing, figure: str = "seconds") -> float:
        return statistics.median(turn[figure] for turn in self.times[timing])

    def rows(self) -> list[Timing]:
        return [timing for timing in self.times if timing.role == "weir"]

    def default_precision(self) -> str:
        return "bf16" if any(row.precision == "bf16" for row in self.rows()) else "fp32"

    def peer(self, role: str, row: Timing, figure: str = "seconds") -> Timing | None:
        """Its fastest form. In Weir's default precision, PyTorch may use either; all else meets its like."""
        free = role in ("default", "tuned") and row.precision == self.default_precision()
        forms = [one for one in self.times if one.role == role and (free or one.precision == row.precision)]
        return min(forms, key=lambda form: self.seconds(form, figure), default=None)

    def ratio(self, role: str, row: Timing, figure: str = "seconds") -> float | None:
        peer = self.peer(role, row, figure)
        return self.seconds(peer, figure) / self.seconds(row, figure) if peer else None

    def share(self, row: Timing) -> float:
        """Of the machine's limit, or 0 if the work has no floor."""
        return self.floors.get(row.precision, 0) / self.seconds(row)


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


def table(rows: Sequence[dict[str, str]]) -> list[str]:
    """It leaves out the columns that are empty."""
    if not rows:
        return []
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    numeric = [all(row[column][:1].isdigit() for row in rows if row[column]) for column in columns]
    lines = [columns, ["--:" if right else "---" for right in numeric]]
    lines += [[row[column] for column in columns] for row in rows]
    return ["\n".join(f"| {' | '.join(line)} |" for line in lines)]


def cells(race: Race, row: Timing, figure: str = "seconds") -> dict[str, str]:
    seconds, flows = race.seconds(row, figure), race.flows
    whole = figure == "seconds"
    return {
        "Work": f"`{race.work}`",
        "Rung": row.code.partition(":")[2],
        "Precision": row.precision,
        "Latency": "" if whole else figure,
        "Time": duration(seconds),
        "Flows/s": f"{flows / seconds:,.0f}" if flows and whole else "",
        "Of the limit": f"{race.share(row):.0%}" if race.floors and whole else "",
        **{
            f"Over {role}": f"{ratio:.2f}" if (ratio := race.ratio(role, row, figure)) else ""
            for role in PEERS
        },
        "Tuned form": str(race.peer("tuned", row, figure) or "")
        + (" †" if race.compilable and not race.compiling else ""),
        "Library": str(race.peer("library", row, figure) or ""),
    }


def limit_cells(race: Race, row: Timing) -> dict[str, str]:
    turn = race.times[row][0]
    copies = "bytes" in turn
    best = turn["bytes" if copies else "flops"] * turn["seconds"] / turn["floor"]
    return {
        "Limit": "Copying, read plus written" if copies else f"Arithmetic in {row.precision}",
        "Best": f"{best / 1e9:,.0f} {'GB/s' if copies else 'GFLOP/s'}",
    }


def markdown(title: str, races: Sequence[Race]) -> str:
    rows = [(race, row) for race in races if race.turns > 0 for row in race.rows()]
    parts = [f"{title}. \"Over\" is the other's time divided by Weir's."]
    parts += table([limit_cells(race, row) for race, row in rows if race.work.startswith("limit/")])
    rows = [(race, row) for race, row in rows if not race.work.startswith("limit/")]
    parts += table([cells(race, row) for race, row in rows if race.flows])
    parts += table(
        [cells(race, row, one) for race, row in rows if race.is_latency for one in ("median", "p99")]
    )
    parts += table([cells(race, row) for race, row in rows if not race.flows])
    if any(race.compilable and not race.compiling for race, _ in rows):
        parts.append("† `torch.compile` was not tried.")
    if missing := [f"`{race.work}`" for race in races if race.turns == 0 and not race.problems]:
        parts.append(f"There was no time for {', '.join(missing)}.")
    if problems := [
        f"- `{race.work}`, {who}: {what}" for race in races for who, what in race.problems.items()
    ]:
        parts += ["These failed:", "\n".join(problems)]
    return "\n\n".join(parts)


def write_plot(path: Path, title: str, races: Sequence[Race]) -> None:
    """A line for each work in Weir's default precision, and for each rung."""
    from matplotlib.figure import Figure  # late, since the tables need nothing that Python lacks
    from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

    lines = [
        (race, row)
        for race in races
        for row in race.rows()
        if race.turns > 0 and row.precision == race.default_precision() and not race.work.startswith("limit/")
    ]
    if not lines:
        return
    figure = Figure(figsize=(14, 1.6 + 0.27 * len(lines)), layout="constrained")
    times, ratios, shares = figure.subplots(1, 3, sharey=True, width_ratios=[3, 3, 2])
    places = range(len(lines))
    times.plot(
        [race.seconds(row) for race, row in lines], places, "o", color="#111111", label="Weir", zorder=3
    )
    for role, marker, color in zip(PEERS, "s^Dx", ("#999999", "#0072b2", "#d55e00", "#009e73"), strict=True):
        found = [(place, race, row) for place, (race, row) in enumerate(lines) if race.peer(role, row)]
        if found:
            heights = [place for place, _, _ in found]
            gains = [race.ratio(role, row) or 0 for _, race, row in found]
            theirs = [gain * race.seconds(row) for gain, (_, race, row) in zip(gains, found, strict=True)]
            times.plot(theirs, heights, marker, color=color, label=role)
            ratios.plot(gains, heights, marker, color=color)
    percents = [100 * race.share(row) for race, row in lines]
    bars = shares.barh(places, percents, 0.6, color="#555555")
    shares.bar_label(
        bars, [f"{percent:.0f}" if percent else "" for percent in percents], padding=2, fontsize=8
    )

    names = [f"{race.work} {row.precision}" if row.code == "weir" else row.code for race, row in lines]
    times.set(xscale="log", title="Time of a round", ylim=(len(lines) - 0.5, -0.5))
    times.set_yticks(places, names)
    times.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: duration(seconds)))
    ratios.set(xscale="log", title="The other's time over Weir's")
    ratios.axvline(1, color="#111111", linewidth=1)
    ratios.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
    ratios.xaxis.set_major_formatter(FuncFormatter(lambda ratio, _: f"{ratio:g}"))
    shares.set(title="Percent of the limit", xlim=(0, 1.12 * max(100, *percents)))
    for axes in (times, ratios, shares):
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(color="#e6e6e6")
        axes.set_axisbelow(True)
    figure.suptitle(title)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(path, dpi=110)
