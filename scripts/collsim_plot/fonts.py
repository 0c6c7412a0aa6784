"""Finds installed fonts for the characters that matplotlib's own DejaVu Sans lacks."""

import functools

from matplotlib import font_manager, ft2font
from matplotlib.figure import Figure
from matplotlib.text import Text

DEFAULT_FAMILY = "DejaVu Sans"


@functools.cache
def fallback_fonts(characters: frozenset[str]) -> tuple[list[str], set[str]]:
    """Returns the families to try after the default one, and the characters that none has."""
    default = ft2font.FT2Font(font_manager.findfont(DEFAULT_FAMILY))
    missing = {character for character in characters if not default.get_char_index(ord(character))}
    families = []
    # matplotlib's cached list of fonts would miss one that the user has just installed.
    paths = font_manager.findSystemFonts() if missing else []
    for path in sorted(paths, key=lambda path: ("Sans" not in path, "Bold" in path, path)):
        try:
            font = ft2font.FT2Font(path)
            found = {character for character in missing if font.get_char_index(ord(character))}
            if not found or not font.scalable:
                continue
            font_manager.fontManager.addfont(path)
        except (OSError, RuntimeError):  # FreeType cannot read every installed file
            continue
        families.append(font.family_name)
        missing -= found
    return families, missing


def cover_characters(figure: Figure) -> set[str]:
    """Gives the figure's texts the fonts that they need. Returns the characters with no font."""
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    families, missing = fallback_fonts(
        frozenset("".join(text.get_text() for text in texts)) - {"\n"})
    for text in texts if families else ():
        text.set_fontfamily([DEFAULT_FAMILY, *families, "sans-serif"])
    return missing
