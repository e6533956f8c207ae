"""Run the transformer method's exported encoder and its regression heads. This needs no torch."""

from collections.abc import Sequence

import numpy as np

from smallclass.arrays import Floats, Tensors, l2_normalize
from smallclass.logs.data.attempt import Attempt
from smallclass.logs.protocols import get_state_name
from smallclass.logs.serialization import ScoreModelContent
from smallclass.logs.transformer.tokens import SequenceTokenizer, format_tokens
from smallclass.store import ModelArtifact


class TransformerPredictor:
    events_per_batch = 50

    def __init__(self, artifact: ModelArtifact, content: ScoreModelContent) -> None:
        (self._encoder,) = artifact.encoders.values()
        self._tokenizer = SequenceTokenizer(content.vocabulary)
        self._heads = {name: artifact.read_tensor(name) for name in content.tensor_names}

    def predict(self, attempts: Sequence[Attempt], finished: bool) -> Floats:
        texts = (format_tokens(self._tokenizer.tokenize(attempt)) for attempt in attempts)
        means = np.stack([self._encoder.encode([text])[0].mean for text in texts])
        return predict_head(self._heads, finished, l2_normalize(means))


def predict_head(heads: Tensors, finished: bool, pooled: Floats) -> Floats:
    state_name = get_state_name(finished)
    predictions: Floats = pooled @ heads[f"{state_name}.weights"] + heads[f"{state_name}.bias"]
    return predictions
