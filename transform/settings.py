"""How text becomes ids."""

from reviewflow.section import Section


class TextSettings(Section):
    pass
