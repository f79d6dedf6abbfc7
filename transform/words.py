"""Patterns by which every family finds words, in any script."""

# RE2 pays for each match, so no pattern here matches a plain space.
BREAK = r"(?i:<br\s*/?>)|[^\P{Z} ]|[\p{Cc}\x{200B}\x{FEFF}]"
UNSPACED_CHARACTER = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]\p{M}*"
)
