"""A run in a few plain sentences."""

from collections.abc import Iterator, Mapping
from typing import Any

from crawler.report.terminal import counted, duration, plain

_MOST_LISTS, _MOST_FIGURES = 3, 12


def summarize(manifest: Mapping[str, Any], estimates: Mapping[str, Any]) -> list[str]:
    """Lines that are safe to print."""
    spent = f"{counted(manifest['requests'], 'request')}, "
    spent += f"{counted(manifest['accounts_read'], 'account')} read, seed {manifest['seed']}"
    if manifest["status"] == "planned":
        lines = [
            f"Planned: {spent}.",
            f"Population: {manifest['population']}",
            forecast_line(manifest["forecast"]),
            "The same command without --plan goes on from here.",
        ]
        return list(map(plain, lines))
    drew = f"Drew {counted(manifest['draws'], 'account')} by {manifest['method']}"
    lines = [
        f"{drew if manifest['job'] == 'sample' else 'Estimated'}: {spent}.",
        manifest["message"] or "",
        f"Population: {manifest['population']}",
        f"Left out: {'; '.join(_left_out(manifest))}." if manifest["settings"]["api"] else "",
        f"Quality: {manifest['quality']}",
    ]
    return [*map(plain, filter(None, lines)), *_figures(estimates, manifest["refused"])]


def forecast_line(forecast: Mapping[str, Any]) -> str:
    parts = [
        f"about {counted(forecast['requests'], 'more request')}",
        f"{counted(forecast['accounts_to_read'], 'account')} to read",
    ]
    if forecast["hours"] is not None:
        parts.append(duration(3600 * forecast["hours"]))
    if forecast["dollars"]:
        parts.append(f"${forecast['dollars']:,.0f} at the real service's prices")
    return f"Forecast: {', '.join(parts)}."


def _left_out(manifest: Mapping[str, Any]) -> Iterator[str]:
    left_out = manifest["left_out"]
    tried = ", ".join(f"{number:,} {reason}" for reason, number in left_out["unreadable"].items())
    yield "accounts that cannot be read" + (f" (the run tried {tried})" if tried else "")
    if dropped := sorted(left_out["dropped_lists"], key=lambda each: -(each["size"] or 0)):
        named = [
            f"the {'' if each['size'] is None else format(each['size'], ',') + ' '}"
            f"{each['side']} of {each['id']}, {each['reason']}"
            for each in dropped[:_MOST_LISTS]
        ]
        more = ["the manifest has the rest"] * (len(dropped) > _MOST_LISTS)
        yield f"{counted(len(dropped), 'list')} ({'; '.join(named + more)})"
    yield "any account that only these lead to"


def _figures(estimates: Mapping[str, Any], refused: Mapping[str, str]) -> Iterator[str]:
    shown = [name for name in estimates if "_at_least_" not in name][:_MOST_FIGURES]
    if shown:
        yield "Estimates, with 95% intervals:"
    width = max(map(len, shown), default=0)
    for name in shown:
        value, low, high = (_number(estimates[name][end]) for end in ("value", "low", "high"))
        yield f"  {plain(name):{width}}  {value:>9}  ({low} to {high})"
    if shown and len(estimates) > len(shown):
        yield f"  and {len(estimates) - len(shown)} more in estimates.json"
    by_reason: dict[str, list[str]] = {}
    for name, reason in refused.items():
        by_reason.setdefault(reason, []).append(name)
    for reason, names in list(by_reason.items())[:_MOST_LISTS]:
        others = f" and {len(names) - 1} more" if len(names) > 1 else ""
        yield plain(f"No estimate of {names[0]}{others} ({reason}).")


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"
