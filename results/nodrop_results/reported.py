"""Which regressions have been reported. Unlike the history, the runs cannot give this back."""

import json
from bisect import bisect_left
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from nodrop_results.changes import Change
from nodrop_results.files import write_text
from nodrop_results.series import Series
from nodrop_results.store import RunError

# By series, the first run of each regression: when it started, and its path.
_Places = dict[str, list[tuple[float, str]]]


class Reported:
    def __init__(self, file: Path) -> None:
        self._file = file
        try:
            self._places = TypeAdapter(_Places).validate_json(file.read_bytes())
        except FileNotFoundError:
            self._places = {}
        except ValidationError as error:
            message = f"{file} is damaged: delete it, and every regression is reported once more"
            raise RunError(message) from error

    def note(self, series: Series) -> list[Change]:
        """Remember the series' regressions, and return those that were not known.

        Later nights can move a regression a little, or withdraw it and bring it back. Neither
        makes it new.
        """
        if not series.regressions:
            return []
        key = json.dumps(series.key)
        runs = [(run.started, run.path) for run in series.runs]
        unmatched = self._places.get(key, [])
        new = series.regressions
        pairs = [
            (abs(bisect_left(runs, place) - change.index), change, place)
            for change in new
            for place in unmatched
            if place >= runs[0]  # older runs have been deleted, and their places mean nothing
        ]
        for distance, change, place in sorted(pairs, key=lambda pair: pair[0]):
            if distance <= change.slack and change in new and place in unmatched:
                new.remove(change)
                unmatched.remove(place)
        self._places[key] = unmatched + [runs[change.index] for change in series.regressions]
        return new

    def save(self) -> None:
        write_text(self._file, [json.dumps(self._places, indent=1)])
