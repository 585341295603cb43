"""The settings that an audit runs with, and keeps in its summary."""

from dataclasses import dataclass

from lederr.detectors.choice import DetectorSettings
from lederr.formats.options import DataOptions
from lederr.references.settings import ReferenceSettings, VotingSettings


@dataclass(frozen=True)
class ReportSettings:
    min_score: float
    top: int


@dataclass(frozen=True)
class AuditSettings(DetectorSettings):
    data: DataOptions
    reference: ReferenceSettings
    voting: VotingSettings
    report: ReportSettings
