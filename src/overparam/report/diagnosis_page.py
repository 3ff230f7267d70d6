"""A diagnosis as one HTML page."""

from pathlib import Path

from overparam.diagnosis.findings import Diagnosis
from overparam.plots.figure import plot
from overparam.plots.style import name_of
from overparam.report.pages import embed_figure, write_page

_ABOUT = {
    "samples": "A falling variance is what more rows buy. Past the sizes refitted there is only the forecast.",
    "width": "Without a ridge the variance peaks where the model can just fit its training rows.",
    "ridge": "A ridge trades variance for bias.",
}


def write_report(diagnosis: Diagnosis, path: str | Path) -> None:
    """Write the verdict, its curves and the spectrum as one self-contained page."""
    sections = []
    for name, results in diagnosis.curves.items():
        # A forecast that failed its check is not shown at all.
        shown = [
            result if "rounds" in result else result.where(result.status == "ok").assign_coords(status="ok")
            for result in results
        ]
        picture = embed_figure(plot(*(result for result in shown if result.test.notnull().any()), x=name))
        sections.append((f"Against {name_of(name)}", picture, _ABOUT.get(name, "")))
    if diagnosis.fit is not None and diagnosis.fit.rank > 1:
        about = (
            "The eigenvalues of ZᵀZ for one training set. Directions with eigenvalues under the ridge, here "
            f"{diagnosis.fit.ridge:.2g}, are damped; small ones above it are where the variance comes from."
        )
        sections.append(("Spectrum", embed_figure(plot(diagnosis.fit)), about))
    write_page("diagnosis.html", Path(path), diagnosis=diagnosis, data=diagnosis.data, sections=sections)
