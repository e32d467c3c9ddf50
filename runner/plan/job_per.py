"""How much of a play one Job serves."""

from enum import StrEnum


class JobPer(StrEnum):
    PLAY = "play"
    ROLE = "role"
    TASK = "task"
