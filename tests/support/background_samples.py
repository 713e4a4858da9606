"""One first-order background, formatted in every supported dialect."""

from pathlib import Path

import numpy as np

from tests.support.motif_samples import format_rows

FROZEN_BACKGROUND_PATH = Path(__file__).parents[1] / "models" / "frozen" / "background-v1.bg"

PAIR_FREQUENCIES = np.array([[8, 4, 4, 4], [5, 2, 1, 4], [3, 3, 2, 4], [4, 3, 5, 8]]) / 64
BASE_FREQUENCIES = PAIR_FREQUENCIES.sum(axis=1)
TRANSITIONS = PAIR_FREQUENCIES / BASE_FREQUENCIES[:, None]

MEME_BACKGROUND = FROZEN_BACKGROUND_PATH.read_text()
INCLUSIVE_BACKGROUND = f"""#INCLUSive Background Model v1.0
#Order = 1
#snf
{format_rows([BASE_FREQUENCIES])}
#oligo frequency
{format_rows(BASE_FREQUENCIES[:, None])}
#transition matrix
{format_rows(TRANSITIONS)}"""
BAMM_BACKGROUND = (
    f"# K = 1\n# A = 1 10\n{format_rows([BASE_FREQUENCIES])}"
    f"{format_rows([PAIR_FREQUENCIES.ravel()])}"
)

BACKGROUND_SAMPLES = {
    "meme": MEME_BACKGROUND,
    "meme, lowercase rna": MEME_BACKGROUND.lower().replace("t", "u"),
    "meme, longest k-mers only": MEME_BACKGROUND.partition("# order 1")[2],
    "meme, reordered": "\n".join(sorted(MEME_BACKGROUND.splitlines(), reverse=True)),
    "meme, windows": "\ufeff" + MEME_BACKGROUND.replace(" ", "\t").replace("\n", " \r\n\r\n"),
    "meme, commas": MEME_BACKGROUND.replace(" ", ","),
    "inclusive": INCLUSIVE_BACKGROUND,
    "hbp": BAMM_BACKGROUND,
    "hbcp": format_rows([BASE_FREQUENCIES]) + format_rows([(TRANSITIONS * 1.02).ravel()]),
}
