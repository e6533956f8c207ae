"""Call smallclass from a BentoML service of your own. It runs in a process of its own.

SMALLCLASS_MODELS=science bentoml serve examples.depends:Quiz --host 127.0.0.1
"""

import bentoml

from smallclass.serving.classify import ClassifyEndpoints
from smallclass.serving.service import service


class Marker(ClassifyEndpoints):
    """Reached only through Quiz."""


marker = service(Marker, "marker")


@bentoml.service
class Quiz:
    marker = bentoml.depends(marker)

    @bentoml.api
    async def grade(self, answers: dict[str, str]) -> dict[str, str]:
        """Takes a text for each question, and gives a label for each."""
        sheet = [{"id": name, "question": name, "text": text} for name, text in answers.items()]
        reply = await self.marker.classify(answers=sheet)
        return {
            result.id: "ask a teacher" if result.needs_review else result.criteria["label"].label
            for result in reply.results
        }
