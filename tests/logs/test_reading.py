from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from smallclass.errors import SmallclassError
from smallclass.logs.config import EventColumns, LogsJob
from smallclass.logs.data.events import read_log
from smallclass.logs.data.scores import read_scored
from smallclass.tables import Table


def read_attempt(times, **options):
    rows = [
        {"attempt": "a", "action": f"do {index}", "time": time} for index, time in enumerate(times)
    ]
    return read_log(Table.from_records(rows), EventColumns(**options)).attempts[0]


def read_scores(scores, ids=None, **columns):
    """Attempt n has n + 1 events."""
    ids = ids or [str(index) for index in range(len(scores))]
    events = [
        {"attempt": index, "action": "a", "time": t}
        for index in range(24)
        for t in range(index + 1)
    ]
    rows = [
        {"attempt": id, "score": score} | {name: cells[index] for name, cells in columns.items()}
        for index, (id, score) in enumerate(zip(ids, scores, strict=True))
    ]
    return read_scored(LogsJob(), events, rows[::-1])


@pytest.mark.parametrize(
    "times",
    [
        ["990", "1080"],
        ["990,5", "1.080,5"],
        ["990.5", "1,080.5"],
        ["990", "1 080"],
        ["９９０", "1080", "NA"],
        ["1741000000", "1741000090"],
        ["1741000000000", "1741000090000"],
        ["0:59:30", "1:01:00"],
        ["00:10.5", "01:40.5"],
        ["2025-03-31T23:59:30Z", "2025-04-01T00:01:00Z"],
        ["2025-03-30T01:59:30+01:00", "2025-03-30T03:01:00+02:00"],
        ["2025-03-31 23:59:30.250 UTC", "2025-04-01 00:01:00.250 UTC"],
        ["2025-03-31 23:58:30", "2025-04-01"],
        ["2025/03/04 23:59:30", "2025/03/05 00:01:00"],
        ["31/03/25, 23:59:30", "1/04/25, 00:01:00"],
        ["31.03.2025 23:59:30", "01.04.2025 00:01:00"],
        ["3/31/2025 11:59:30 PM", "4/1/2025 12:01:00 AM"],
        ["01/02/2025 11:59:30", "01/02/2025 12:01:00"],
        ["Monday, 31 March 2025, 11:59:30 p.m.", "Tuesday, 1 April 2025, 12:01:00 a.m."],
        ["31-Mar-25 23:59:30", "01-Apr-25 00:01:00"],
        [datetime(2025, 3, 31, 23, 59, 30), datetime(2025, 4, 1, 0, 1)],
    ],
)
def test_every_spelling_of_times_gives_the_same_gap(times):
    attempt = read_attempt(times)
    assert (attempt.actions, attempt.raw_gaps.tolist()) == (["do 0", "do 1"], [90])


@given(
    st.datetimes(datetime(2001, 1, 1), datetime(2040, 1, 1)),
    st.lists(st.integers(0, 10**6), min_size=2, max_size=8),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S", "%d/%m/%y %H:%M:%S", "%b %d, %Y %I:%M:%S %p"]),
)
def test_timestamps_read_as_the_seconds_that_they_stand_for(start, seconds, layout):
    timestamps = [(start + timedelta(seconds=offset)).strftime(layout) for offset in seconds]
    dated, numeric = read_attempt(timestamps, dates="day-first"), read_attempt(seconds)
    assert (dated.actions, dated.raw_gaps.tolist()) == (numeric.actions, numeric.raw_gaps.tolist())


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (["0", "soon"], "row 2: the time 'soon' cannot be read"),
        (["0", "1e99"], "row 2: the time '1e99' cannot be read"),
        (["12:30", "12:45"], "row 1: the time '12:30' cannot be read"),
        (["2025-03-31", "2025-04-01"], "has no time of day"),
        (["31/03/2025 10:00", "03/31/2025 10:01"], "days and months in one order"),
        (["01/02/2025 23:59:30", "02/02/2025 00:01:00"], "--dates day-first"),
        (["5", "2025-03-31 10:00:00"], "row 2: .* not of the same kind"),
        (["990", "1,080"], "may mark thousands or decimals"),
        (["45747.375", "45747.37604"], "count of days"),
    ],
)
def test_times_that_could_be_misread_are_refused(times, cause):
    with pytest.raises(SmallclassError, match=cause):
        read_attempt(times)


def test_an_option_settles_the_order_of_day_and_month():
    times = ["01/02/2025 23:59:30", "02/02/2025 00:01:00"]
    assert read_attempt(times, dates="day-first").raw_gaps.tolist() == [90]
    assert read_attempt(times, dates="month-first").raw_gaps[0] > 30 * 86_400


@pytest.mark.parametrize(
    ("unit", "header", "gap"), [("minutes", "Time (min)", 0.5), ("milliseconds", "timeMs", 30_000)]
)
def test_times_in_another_unit_are_converted_or_rejected(unit, header, gap):
    def read_times(column, **options):
        rows = [{"attempt": a, "action": "x", column: i * gap} for a in range(6) for i in range(3)]
        return read_log(Table.from_records(rows), EventColumns(time=column, **options))

    with pytest.raises(SmallclassError, match=f"--time-unit {unit}"):
        read_times("time")
    assert read_times("time", time_unit=unit).attempts[0].raw_gaps.tolist() == [30, 30]
    assert read_times("time", time_unit="seconds").attempts[0].raw_gaps.tolist() == [gap, gap]
    assert read_times(header).attempts[0].raw_gaps.tolist() == [30, 30]
    assert f"read as {unit}" in read_times(header).remark


def test_gap_bins_end_at_their_edges():
    gaps = [0, 1, 1.1, 5, 10, 15, 20, 30, 60, 120, 300, 301, 1200]
    times = [sum(gaps[:count]) for count in range(len(gaps) + 1)]
    assert read_attempt(times).bins.tolist() == [0, 0, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 9]


def test_a_break_counts_as_the_mean_gap_of_what_has_been_seen():
    attempt = read_attempt([0, 10, 5000, 5030])
    assert attempt.gaps.tolist() == [10, 20, 30]
    assert attempt.truncate(0.75).gaps.tolist() == [10, 10]
    assert read_attempt([0, 5000]).gaps.tolist() == [0]


def test_scores_are_joined_by_id_and_the_rest_is_counted():
    scores = [*range(21), "absent", "", 5, 7]
    result = read_scores(scores, [*(f" {index:03}" for index in range(23)), "no such", " 007"])
    assert [len(attempt) - 1 for attempt in result.attempts] == result.scores.tolist()
    assert result.notes == {"no_score": 3, "no_events": 1, "repeated_score": 1, "single_event": 1}


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["Pass", "fail"], {0, 1}),
        (["7,5", "0"], {0, 7.5}),
        (["85 %", "12.5%"], {12.5, 85}),
        (["7/10", "10 / 10"], {7, 10}),
        (["2 pts", "٣"], {2, 3}),
        (["A", "F"], {0, 4}),
        (["1,250.5", "990"], {990, 1250.5}),
    ],
)
def test_scores_are_read_as_people_write_them(cells, values):
    result = read_scores(cells * 12)
    assert set(result.scores) == values
    assert result.pass_mark == max(values)


@pytest.mark.parametrize(
    ("scores", "options", "cause"),
    [
        (["good", "weak"] * 12, {}, "scores are numbers"),
        (["7 or 8"] * 24, {}, "row 1: the score '7 or 8' cannot be read"),
        ([3] * 24, {}, "nothing to predict"),
        (range(24), {"ids": [f"x{index}" for index in range(24)]}, "same attempt ids"),
        (range(24), {"ids": [*map(str, range(23)), "0"]}, "rows 1 and 24: .* two different"),
        (range(24), {"student": "abc" * 8}, "names 3 students"),
    ],
)
def test_scores_that_cannot_be_learned_from_are_refused(scores, options, cause):
    with pytest.raises(SmallclassError, match=cause):
        read_scores(scores, **options)
