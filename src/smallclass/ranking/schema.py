"""A ranking, as Python returns it and as JSON and gRPC carry it."""

from pydantic import BaseModel, Field
from rich.console import Group
from rich.text import Text

BLANK = "_____"


class RankedExample(BaseModel):
    sentence: str = Field(description="Exactly as it was written.")
    score: float = Field(description="The mean quiz score of random sets that contain it.")
    start: int = Field(description="The word's offset, in Unicode code points.")
    end: int
    generated: bool = Field(description="Whether the generator wrote the sentence.")


class Practice(BaseModel):
    question: str = Field(description=f"A sentence with {BLANK} in place of the word.")
    choices: list[str] = Field(description="Both words, inflected to fit.")
    answer: str
    sentence: str
    generated: bool = Field(description="Whether the generator wrote the sentence.")


class PairRanking(BaseModel):
    words: list[str]
    part_of_speech: str
    examples: dict[str, list[RankedExample]] = Field(description="By word, best first.")
    quiz_score: float = Field(description="The agent's accuracy with these examples.")
    unseen_score: float = Field(description="The same, cross-validated over the quiz.")
    random_score: float = Field(description="The mean over random sets of the candidates.")
    practice: list[Practice]
    candidates: int
    questions: int = Field(description="In the agent's quiz.")
    sets: int = Field(description="How many sets of examples were compared.")
    left_out: dict[str, int] = Field(description="Sentences with one of the words, by cause.")
    notes: list[str]
    model: str = Field(description="The agent's encoder, or the name of a trained agent.")
    version: str | None = Field(None, description="Of a trained agent.")

    def format_lines(self) -> list[Text]:
        lines = []
        for word, examples in self.examples.items():
            lines.append(Text(word, "bold"))
            for example in examples:
                sentence = Text(example.sentence)
                sentence.stylize("bold underline", example.start, example.end)
                label = ("  (generated)" if example.generated else "", "dim")
                lines.append(Text.assemble(f"  {example.score:.2f}  ", sentence, label))
        if self.practice:
            lines.append(Text("\nPractice", "bold"))
        for number, item in enumerate(self.practice, 1):
            lines.append(Text(f"  {number}. {item.question}  ({item.answer})"))
        summary = [
            f"\nWith these examples a simulated learner scores {self.quiz_score:.0%} on "
            f"{self.questions} questions ({self.unseen_score:.0%} on unseen ones), and with "
            f"random ones {self.random_score:.0%}.",
            f"Part of speech: {self.part_of_speech}. Candidates: {self.candidates}.",
        ]
        if self.left_out:
            causes = ", ".join(f"{count:,} {cause}" for cause, count in self.left_out.items())
            summary.append(f"Left out: {causes}.")
        return [*lines, *map(Text, summary + self.notes)]


class Ranking(PairRanking):
    also: list[PairRanking] = Field([], description="The rankings of the further pairs.")

    def __rich__(self) -> Group:
        other_lines = (line for other in self.also for line in [Text(), *other.format_lines()])
        return Group(*self.format_lines(), *other_lines)
