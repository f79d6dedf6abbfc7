"""A job, with the settings of this family."""

from reviewflow.models.common_settings import CommonText, CommonTraining
from reviewflow.models.evidence.settings import EvidenceModel
from reviewflow.models.job import Job

EvidenceJob = Job[CommonText, EvidenceModel, CommonTraining]
