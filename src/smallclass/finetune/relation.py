"""A relation network over the target tokens of sentences, trained by the shared trainer.

Each sentence is encoded separately, with its target word masked. The encoder can therefore stay
frozen, and then runs once per sentence instead of once per instance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional

from smallclass.arrays import Floats, Integers, Tensors
from smallclass.encoding import EncoderSpec
from smallclass.finetune.export import export_verified_encoder
from smallclass.finetune.network import Network, Sample

_CONTEXT_WIDTH = 8
_WORD_WIDTH = 8
_HIDDEN_WIDTH = 64
_VECTOR_SCALE = 0.5
"""The RMS norm of a pair's centred vectors. The logit difference has unit variance."""
_DROPOUT = 0.5


@dataclass(frozen=True, kw_only=True)
class RelationSample(Sample):
    """In both sequences, the last item is the question and the others are its examples."""

    sentence_indices: Sequence[int]
    word_indices: Sequence[int]


@dataclass(frozen=True)
class MaskedSentences:
    """What the encoder needs to recompute each sentence's features."""

    token_ids: Sequence[list[int]]
    mask_indices: Sequence[int]
    directions: Floats
    """[sentences, width]: the difference between the two words' output embeddings."""
    prediction_head: Tensors


class RelationHead(torch.nn.Module):
    feature_mean: torch.Tensor
    feature_scale: torch.Tensor

    def __init__(self, features: Floats, pair_indices: Integers) -> None:
        """`features` is [sentences, width + 1]: a unit vector and a logit difference."""
        super().__init__()
        groups = [features[pair_indices == index] for index in np.unique(pair_indices)]
        scales = 1 / np.maximum([group.std(axis=0) for group in groups], 1e-6)
        scales[:, :-1] *= _VECTOR_SCALE / np.sqrt(features.shape[1] - 1)
        means = np.stack([group.mean(axis=0) for group in groups])
        self.register_buffer("feature_mean", torch.tensor(means))
        self.register_buffer("feature_scale", torch.tensor(scales, dtype=torch.float32))
        # The label is an XOR of two contexts, which gives a random projection no gradient. So
        # each projection starts from the masked language model's own logit difference.
        projection = torch.zeros(len(groups), features.shape[1], _CONTEXT_WIDTH)
        projection[:, -1] = torch.linspace(-2, 2, _CONTEXT_WIDTH)
        self.projection = torch.nn.Parameter(projection)
        self.word_embeddings = torch.nn.Parameter(torch.randn(3, _WORD_WIDTH))
        self.hidden = torch.nn.Linear(2 * (_CONTEXT_WIDTH + _WORD_WIDTH), _HIDDEN_WIDTH)
        self.output = torch.nn.Linear(_HIDDEN_WIDTH, 2)

    def forward(
        self, features: torch.Tensor, pair_indices: torch.Tensor, word_indices: torch.Tensor
    ) -> torch.Tensor:
        """Map `features` [instances, examples + 1, width + 1] to logits [instances, 2]."""
        centred = features - self.feature_mean[pair_indices, None]
        scaled = centred * self.feature_scale[pair_indices, None]
        vectors = functional.dropout(scaled[..., :-1], _DROPOUT, self.training)
        inputs = torch.cat([vectors, scaled[..., -1:]], dim=-1)
        contexts = torch.tanh(inputs @ self.projection[pair_indices])
        tokens = torch.cat([contexts, self.word_embeddings[word_indices]], dim=-1)
        examples, question = tokens[:, :-1], tokens[:, -1:]
        relations = torch.cat([examples * question, (examples - question).abs()], dim=-1)
        logits: torch.Tensor = self.output(torch.relu(self.hidden(relations))).sum(dim=1)
        return logits


class FrozenRelationNetwork(Network):
    """Trains the head on precomputed `features`."""

    def __init__(self, features: Floats, pair_indices: Integers, seed: int) -> None:
        torch.nn.Module.__init__(self)
        self.encoder, self.new_tokens = torch.nn.Identity(), []
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.heads = torch.nn.ModuleList([RelationHead(features, pair_indices)])
        self.features = torch.nn.Buffer(torch.tensor(features))
        self.pair_indices = torch.nn.Buffer(torch.tensor(pair_indices))

    def forward(self, samples: Sequence[RelationSample]) -> torch.Tensor:  # type: ignore[override]
        device = self.features.device
        sentence_indices = torch.tensor([s.sentence_indices for s in samples], device=device)
        word_indices = torch.tensor([s.word_indices for s in samples], device=device)
        pair_indices = self.pair_indices[sentence_indices[:, 0]]
        features = self.compute_features(sentence_indices)
        logits: torch.Tensor = self.heads[0](features, pair_indices, word_indices)
        return logits.float()

    def compute_features(self, sentence_indices: torch.Tensor) -> torch.Tensor:
        return self.features[sentence_indices]

    def compute_scores(self, pooled: torch.Tensor, head: int) -> torch.Tensor:
        return pooled

    def get_tensors(self) -> Tensors:
        return {name: tensor.cpu().numpy() for name, tensor in self.heads[0].state_dict().items()}


class FinetunedRelationNetwork(FrozenRelationNetwork):
    """Continues the training of `frozen`'s head, together with the encoder."""

    def __init__(
        self,
        frozen: FrozenRelationNetwork,
        pretrained: tuple[Path, EncoderSpec],
        sentences: MaskedSentences,
        seed: int,
    ) -> None:
        torch.nn.Module.__init__(self)
        self.backbone = Network(*pretrained, [], seed)
        self.encoder, self.new_tokens = self.backbone.encoder, []
        # The stored prediction head shares the embeddings, so they must not change.
        self.encoder.get_input_embeddings().requires_grad_(False)
        self.heads, self.sentences = frozen.heads, sentences
        self.features, self.pair_indices = frozen.features, frozen.pair_indices

    def compute_features(self, sentence_indices: torch.Tensor) -> torch.Tensor:
        sentences, device = self.sentences, self.encoder.device
        indices = sentence_indices.flatten().tolist()
        batch = self.backbone.tokenizer.pad(
            {"input_ids": [sentences.token_ids[index] for index in indices]}, return_tensors="pt"
        )
        states = self.encoder(**batch.to(device)).last_hidden_state.float()
        vectors = states[range(len(indices)), [sentences.mask_indices[i] for i in indices]]
        head = {k: torch.tensor(v, device=device) for k, v in sentences.prediction_head.items()}
        dense = functional.gelu(
            functional.linear(vectors, head["dense.weight"], head["dense.bias"])
        )
        transformed = functional.layer_norm(
            dense.float(), dense.shape[1:], head["norm.weight"], head["norm.bias"]
        )
        directions = torch.tensor(sentences.directions[indices], device=device)
        differences = (transformed * directions).sum(dim=1, keepdim=True)
        features = torch.cat([functional.normalize(vectors), differences], dim=1)
        return features.view(*sentence_indices.shape, -1)

    def export_encoder(self, directory: Path, texts: Sequence[str]) -> None:
        """The 8-bit graph is used if each of `texts` keeps its largest pooled component."""
        self.backbone.encoder = self.encoder
        export_verified_encoder(
            self.backbone, directory, texts, lambda pooled: pooled.argmax(axis=1)
        )
