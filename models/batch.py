"""Several tensors that are cut and joined together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Batch:
    """Every field is a tensor, and all share their first axes."""

    def tensors(self) -> list[Tensor]:
        return [getattr(self, field.name) for field in fields(self)]

    def map(self, change: Callable[[Tensor], Tensor]) -> Self:
        return type(self)(*map(change, self.tensors()))

    def __getitem__(self, index: Any) -> Self:
        return self.map(lambda tensor: tensor[index])

    def take(self, rows: Tensor) -> Self:
        """Like indexing, and several times as fast."""
        return self.map(lambda tensor: tensor.index_select(0, rows))

    def flattened(self) -> Self:
        """With the first two axes, such as the day and the station, as one."""
        return self.map(lambda tensor: tensor.flatten(0, 1))

    def __len__(self) -> int:
        return len(self.tensors()[0])

    @classmethod
    def join(cls, parts: Sequence[Self], axis: int = 0) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(*(torch.cat(field, axis) for field in zip(*(part.tensors() for part in parts), strict=True)))
