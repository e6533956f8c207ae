"""Load a saved EMLA or CMLA model."""

from collections.abc import Sequence
from dataclasses import dataclass

from smallclass.arrays import Floats, Integers
from smallclass.errors import SmallclassError, format_names
from smallclass.ranking.agents.base import AdditiveAgent, Agent
from smallclass.ranking.agents.masked_lm import MaskedModel
from smallclass.ranking.agents.mean_pooled import MeanPooledCmla, MeanPooledEmla
from smallclass.ranking.agents.relation import TENSOR_NAMES, RelationAgent
from smallclass.ranking.linguistics.pair import Pair, Slot, Usage
from smallclass.store import ModelArtifact

TASK = "rank"
RELATION_HEAD = "relation"
"""The value of the content key `head`. Format 1 lacks that key."""


@dataclass(frozen=True)
class TrainedAgent(Agent):
    name: str
    version: str | None
    agents: dict[tuple[str, ...], Agent]
    """By the base forms of a pair's words, in both orders, starting with the trained order."""
    pairs: list[str]
    masked_model: MaskedModel | None
    """None in format 1, whose encoder has no prediction head."""

    def answer(
        self, examples: Sequence[Usage], sets: Integers, questions: Sequence[Slot]
    ) -> Floats:
        """Answer for the first trained pair. `get_agent` gives the agent for any pair."""
        return next(iter(self.agents.values())).answer(examples, sets, questions)

    def get_agent(self, pair: Pair) -> Agent:
        if agent := self.agents.get(tuple(word.base for word in pair.words)):
            return agent
        raise SmallclassError(
            f"{self.name} was trained on {format_names(self.pairs)}, not on {pair}. "
            "Leave out the model: the default agent takes any pair."
        )

    def get_selecting_agent(self, pair: Pair) -> AdditiveAgent:
        if isinstance(agent := self.get_agent(pair), AdditiveAgent):
            return agent
        raise SmallclassError(
            f"{self.name} is a format-1 CMLA agent, which would need a separate quiz for every "
            "set of examples. Train it again, or rank with the default agent."
        )


def load_trained_agent(artifact: ModelArtifact) -> TrainedAgent:
    (encoder,) = artifact.encoders.values()
    kind, pairs = artifact.manifest.content["agent"], artifact.manifest.content["pairs"]
    agents: dict[tuple[str, ...], Agent] = {}
    masked_model = None
    if artifact.manifest.content.get("head") == RELATION_HEAD:
        masked_model = MaskedModel(encoder.directory)
        tensors = {name: artifact.read_tensor(name) for name in TENSOR_NAMES}
    for pair_index, pair in enumerate(pairs):
        words = tuple(pair.split("/"))
        for key, is_reversed in ((words, False), (words[::-1], True)):
            if masked_model:
                agents[key] = RelationAgent(kind, masked_model, tensors, pair_index, is_reversed)
            else:
                agent_class = MeanPooledEmla if kind == "emla" else MeanPooledCmla
                agents[key] = agent_class(
                    encoder, artifact.read_tensor("weight"), artifact.read_tensor("bias")
                )
    return TrainedAgent(artifact.name, artifact.manifest.version, agents, pairs, masked_model)
