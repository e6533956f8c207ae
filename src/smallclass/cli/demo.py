import shutil
from pathlib import Path
from typing import Annotated

from typer import Option

from smallclass.cli.output import print_result, show_progress


def command(
    out: Annotated[
        Path, Option(help="The directory for the model, its report and the example's files.")
    ] = Path("smallclass-demo"),
) -> None:
    """Train on a bundled example, serve it and mark a few answers."""
    import httpx

    import smallclass
    from smallclass.examples import JOB, MARKED_ANSWERS, NEW_ANSWERS
    from smallclass.serving.launch import run_server
    from smallclass.tables import read_table

    print_result(f"Training on {MARKED_ANSWERS.name}, which is model-written and model-labelled.\n")
    with show_progress() as progress:
        print_result(
            smallclass.run(JOB, file=MARKED_ANSWERS, out=out / "science", progress=progress)
        )
    answers = read_table(NEW_ANSWERS).to_records()
    with run_server(["smallclass", "serve", out / "science"]) as service:
        print_result(f"\nMarking new answers through POST {service.url}/classify")
        reply = httpx.post(
            f"{service.url}/classify", json={"answers": answers}, trust_env=False, timeout=120
        )
    for answer, result in zip(answers, reply.raise_for_status().json()["results"], strict=True):
        print_result(f"\n{answer['question']}: {answer['text']}")
        for criterion, mark in result["criteria"].items():
            feedback = mark.get("feedback", "")
            print_result(f"  {criterion} = {mark['label']} ({mark['confidence']:.1%})  {feedback}")
        reasons = ", ".join(result["reasons"])
        print_result(f"  held for review: {reasons}" if result["needs_review"] else "  released")
    for file in (MARKED_ANSWERS, NEW_ANSWERS, JOB):
        if not (out / file.name).exists():
            shutil.copyfile(file, out / file.name)
    print_result(
        f"\nTo try it yourself, {out} has {MARKED_ANSWERS.name}, {NEW_ANSWERS.name} and {JOB.name}."
    )
    print_result(f"The service has stopped. To start it again: smallclass serve {out / 'science'}")
