"""A job, with the settings of this family."""

from reviewflow.models.classic.settings import ClassicModel, ClassicText, ClassicTraining
from reviewflow.models.job import Job

ClassicJob = Job[ClassicText, ClassicModel, ClassicTraining]
