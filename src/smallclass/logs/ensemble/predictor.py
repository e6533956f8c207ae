"""Run the ensemble's base models from the tensors that `fitting.py` produces."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from smallclass.arrays import Floats, Tensors
from smallclass.logs.data.attempt import Attempt
from smallclass.logs.ensemble.features import build_feature_matrix
from smallclass.logs.ensemble.forest import predict_forest
from smallclass.logs.protocols import get_state_name
from smallclass.logs.serialization import ScoreModelContent
from smallclass.store import ModelArtifact

BaseModels = Mapping[str, Tensors]
BASELINE_FORESTS = ("count_trees_deep", "count_trees_shallow")


def predict_base_models(base_models: BaseModels, features: Floats) -> Floats:
    """Return (attempts, models): a column for each forest and for each ridge penalty."""
    # Clip to the training range, since the linear models extrapolate without bound.
    features = features.clip(base_models["range"]["low"], base_models["range"]["high"])
    linear, kernel = base_models["linear"], base_models["kernel"]
    scaled = (features[:, kernel["columns"]] - kernel["centre"]) * kernel["scale"]
    landmarks = kernel["landmarks"]
    distances = (scaled**2).sum(axis=1)[:, None] + kernel["norms"] - 2 * scaled @ landmarks.T
    return np.column_stack(
        [
            predict_forest(base_models["trees"], features),
            predict_forest(base_models["boosted"], features),
            np.exp(-distances) @ kernel["weights"] + kernel["bias"],
            features @ linear["weights"] + linear["bias"],
            # Format-1 models have no baseline forests.
            *(
                predict_forest(base_models[name], features)
                for name in BASELINE_FORESTS
                if name in base_models
            ),
        ]
    )


class EnsemblePredictor:
    events_per_batch = 5000

    def __init__(self, artifact: ModelArtifact, content: ScoreModelContent) -> None:
        self._vocabulary = content.vocabulary
        self._columns = {key: index for index, key in enumerate(content.feature_keys)}
        self._base_models: dict[str, dict[str, Tensors]] = defaultdict(lambda: defaultdict(dict))
        for path in content.tensor_names:
            state_name, model_name, name = path.split(".")
            self._base_models[state_name][model_name][name] = artifact.read_tensor(path)

    def predict(self, attempts: Sequence[Attempt], finished: bool) -> Floats:
        features = build_feature_matrix(attempts, self._vocabulary, self._columns)
        return predict_base_models(self._base_models[get_state_name(finished)], features)
