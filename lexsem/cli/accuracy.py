"""How `classify` did on a file that has a column of right answers."""

from collections import Counter
from collections.abc import Iterator, Sequence

from lexsem.cli.records import Record, Records
from lexsem.models.api.results import Classification, Failure
from lexsem.models.errors import InputError
from lexsem.models.tables.headers import locate
from lexsem.models.terms.text import key

CONFUSIONS_SHOWN = 10
NO_LABEL = "(no label)"


def is_same(right: str, label: str) -> bool:
    """The right answer may be a path's last level alone."""
    return key(right) in (key(label), key(label.rpartition(">")[2]))


class Accuracy:
    def __init__(self, records: Records, column: str) -> None:
        if not (found := locate(records.names, {"answer": [column]})):
            raise InputError(f"There is no column named {column}. The columns are: {', '.join(records.names)[:200]}.")
        self.records, self.column = records, found["answer"]
        self.outcomes: Counter[tuple[str, str]] = Counter()  # by the right answer and the one given

    def right_answer(self, row: Record) -> str:
        return "" if isinstance(row.item, Failure) else self.records.cells(row.fields)[self.column].strip()

    def labels(self) -> list[str]:
        """The distinct right answers. This holds the whole file in memory."""
        rows = list(self.records.rows)
        self.records.rows = iter(rows)
        return list({key(answer): answer for answer in map(self.right_answer, rows) if answer}.values())

    def count(self, rows: Sequence[Record], answers: Sequence[Classification | Failure]) -> None:
        for row, answer in zip(rows, answers, strict=True):
            if right := self.right_answer(row):
                self.outcomes[
                    right, NO_LABEL if isinstance(answer, Failure) or not answer.labels else answer.labels[0].name
                ] += 1

    def report(self) -> Iterator[str]:
        wrong = Counter({outcome: count for outcome, count in self.outcomes.items() if not is_same(*outcome)})
        total = self.outcomes.total()
        if not total:
            yield "No row has a right answer to compare with."
            return
        right = total - wrong.total()
        unlabelled = sum(count for (_, given), count in wrong.items() if given == NO_LABEL)
        yield f"Accuracy {right / total:.1%}: {right:,} of {total:,} rows are right, and {unlabelled:,} have no label."
        if wrong:
            yield "The commonest confusions, from the right answer to the one given:"
        for (meant, given), count in wrong.most_common(CONFUSIONS_SHOWN):
            yield f"{count:>7,}  {meant} -> {given}"
