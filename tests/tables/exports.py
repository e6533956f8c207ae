"""Quiz exports in each platform's layout, from the bundled example and fictional students."""

import csv
import json

from support import read_example_rows

PUDDLE = "A puddle disappears on a sunny day. What happens to the water?"
PLANT = "Why does a plant die in a dark cupboard?"
POINTS = {"incorrect": "0", "partly": "1", "correct": "2"}


def build_students(count=40, start=0):
    """The last one has not been marked yet."""
    rows = zip(
        read_example_rows("puddle")[start:][:count],
        read_example_rows("dark plant")[start:],
        strict=False,
    )
    return [
        {
            "first": f"Zuleika{chr(97 + index % 26)}",
            "last": f"Quillfeather{chr(97 + index // 26)}",
            "email": f"zq{index}@school.example",
            "minute": f"{index % 60:02}",
            "answers": [puddle["text"], plant["text"]],
            "marks": [puddle["label"], POINTS[plant["label"]]] if index < count - 1 else ["", ""],
        }
        for index, (puddle, plant) in enumerate(rows)
    ]


def get_marked_answers(student):
    return zip(student["answers"], student["marks"], strict=True)


def format_name(student):
    return f"{student['first']} {student['last']}"


def build_google_rows(students, words=("Timestamp", "Total score", "Score", "Feedback")):
    titles = ["Who are you?", PUDDLE, PLANT]
    suffixes = ["", f" [{words[2]}]", f" [{words[3]}]"]
    rows = [[words[0], "Username", words[1], *(t + end for t in titles for end in suffixes)]]
    for student in students:
        row = [f"2026/03/02 9:{student['minute']}:31 AM GMT+1", student["email"], "2.00 / 4"]
        row += [format_name(student), "-- / 0", ""]
        for answer, mark in get_marked_answers(student):
            row += [answer, f"{mark}.00 / 2" if mark else "-- / 2", ""]
        rows.append(row)
    return rows


def build_microsoft_rows(
    students, words=("Email", "Name", "Total points", "Points - ", "Feedback - ")
):
    header = [
        "ID",
        "Start time",
        "Completion time",
        *words[:3],
        "Quiz feedback",
        "Grade posted time",
    ]
    for title, companion in [("Name2", "Name"), (PUDDLE, PUDDLE), (PLANT, PLANT)]:
        header += [title, words[3] + companion, words[4] + companion]
    rows = [header]
    for index, student in enumerate(students, 1):
        row = [
            str(index),
            f"3/2/26 9:{student['minute']}:00",
            "3/2/26 10:00:00",
            student["email"],
            format_name(student),
        ]
        row += ["2", "", "", format_name(student), "0", ""]
        rows.append(
            row
            + [cell for answer, mark in get_marked_answers(student) for cell in (answer, mark, "")]
        )
    return rows


MOODLE = ["Surname", "First name", "Department", "Email address", "State", "Started on"]
MOODLE += ["Completed", "Time taken", "Grade/4.00"]


def build_moodle_prefix(student):
    total = f"{sum(map(int, student['marks']))}.00" if all(student["marks"]) else "Not yet graded"
    times = [f"2 March 2026  9:{student['minute']} AM", "2 March 2026  10:00 AM", "20 mins"]
    return [
        student["last"],
        student["first"],
        "Science",
        student["email"],
        "Finished",
        *times,
        total,
    ]


def build_moodle_responses(students):
    kinds = ["Question", "Response", "Right answer"]
    rows = [MOODLE + [f"{kind} {slot}" for slot in (1, 2) for kind in kinds]]
    for student in students:
        puddle, plant = student["answers"]
        rows.append(
            [*build_moodle_prefix(student), PUDDLE, puddle, "It evaporates.", PLANT, plant, "-"]
        )
    return rows


def build_moodle_grades(students):
    rows = [[*MOODLE, "Q. 1 /2.00", "Q. 2 /2.00"]]
    for student in reversed(students):
        marks = [f"{mark}.00" if mark else "Requires grading" for mark in student["marks"]]
        rows.append(build_moodle_prefix(student) + marks)
    return [*rows, ["Overall average", *[""] * 7, "2.13", "1.07", "1.06"]]


def build_moodle_log(students):
    """Newest first. Those with better marks open more pages."""
    events = [("02/03/26, 08:00:00", "Tobiah Marker", "Course viewed", "viewed the course")]
    for index, student in enumerate(students):
        start, attempt = f"02/03/26, 09:{student['minute']}", f"the attempt with id '{900 + index}'"
        steps = [(f"{start}:05", "Quiz attempt started", f"has started {attempt}")]
        for page in range(1 + sum(int(mark or 0) for mark in student["marks"])):
            steps.append((f"{start}:{10 + page}", "Quiz attempt viewed", f"has viewed {attempt}"))
        steps.append(("02/03/26, 10:00:00", "Quiz attempt submitted", f"has submitted {attempt}"))
        steps.append(("13/03/26, 16:00:00", "Quiz attempt reviewed", f"has reviewed {attempt}"))
        events += [(time, format_name(student), event, phrase) for time, event, phrase in steps]
    header = ["Time", "User full name", "Affected user", "Event context", "Component"]
    rows = [[*header, "Event name", "Description", "Origin", "IP address"]]
    ids = {user: index for index, user in enumerate(dict.fromkeys(event[1] for event in events))}
    for time, user, event, phrase in sorted(events, reverse=True):
        description = (
            f"The user with id '{ids[user]}' {phrase} for the quiz with course module id '15'."
        )
        rows.append(
            [time, user, "-", "Quiz: Water", "Quiz", event, description, "web", "192.0.2.1"]
        )
    return rows


def build_canvas_rows(students):
    header = ["name", "id", "sis_id", "section", "section_id", "submitted", "attempt"]
    header += [f"71: {PUDDLE}", "2.0", f"72: {PLANT}", "2.0", "n correct", "n incorrect", "score"]
    rows = [header]
    for index, student in enumerate(students):
        row = [
            format_name(student),
            str(500 + index),
            f"00{index}",
            "7b",
            "12",
            "2026-03-02 09:00:00 UTC",
            "1",
        ]
        row += [
            cell
            for answer, mark in get_marked_answers(student)
            for cell in (answer, mark and f"{mark}.0")
        ]
        rows.append([*row, "1", "1", "2.0"])
    return rows


def build_qualtrics_rows(students):
    """With the two columns of marks that a teacher has added."""
    fixed = ["StartDate", "Status", "IPAddress", "ResponseId", "RecipientLastName"]
    fixed += ["RecipientFirstName", "RecipientEmail"]
    ids = [*fixed, "QID1", "QID2_TEXT", "QID3_TEXT", "QID3_TEXT_e5Topics"]
    rows = [
        [*fixed, "Q1", "Q2", "Q3", "Q3 - Topics", "Q2 mark", "Q3_score"],
        [*fixed, "Pick one", PUDDLE, PLANT, "Q3 - Topics", "", ""],
        [*(json.dumps({"ImportId": key}, separators=",:") for key in ids), "", ""],
    ]
    for index, student in enumerate(students):
        row = [
            "2026-03-02 09:00:00",
            "0",
            "192.0.2.1",
            f"R_{index}",
            student["last"],
            student["first"],
        ]
        rows.append([*row, student["email"], "2", *student["answers"], "", *student["marks"]])
    return rows


def build_legacy_qualtrics_rows(students):
    labels = ["ResponseID", "ResponseSet", "Name", "ExternalDataReference", "EmailAddress"]
    labels += ["IPAddress", "Status", "StartDate", "EndDate", "Finished"]
    rows = [
        [*(f"V{index}" for index in range(1, 11)), "Q1", "Q2", "Mark", "Q3", "Mark", ""],
        [*labels, "Pick one", PUDDLE, "", PLANT, "", ""],
    ]
    for index, student in enumerate(students):
        row = [
            f"R_{index}",
            "Default",
            format_name(student),
            "",
            student["email"],
            "192.0.2.1",
            "0",
            "",
            "",
            "1",
            "2",
        ]
        rows.append([*row, *(cell for pair in get_marked_answers(student) for cell in pair), ""])
    return rows


def save_csv(path, rows, separator=",", encoding="utf-8"):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows(rows)
    return path
