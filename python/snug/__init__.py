"""Runs an agent's tool calls in snug's hardened containers. It needs the `snug` program."""

from snug._connection import SandboxError
from snug._results import Image, Result, Tool
from snug._sandbox import Sandbox

__all__ = ["Image", "Result", "Sandbox", "SandboxError", "Tool"]
