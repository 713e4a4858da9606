"""The kernel for plain VCF lines, compared with the general reader of tables."""

import warnings

from hypothesis import given
from hypothesis import strategies as st

from fastscan import InputError
from fastscan.sequences.variant_tables import VariantReader

BASES = st.text("ACGT", min_size=1, max_size=40)
PLAIN_FIELDS = st.tuples(
    st.sampled_from(["1", "chr1", "chr2", "track"]),
    st.integers(0, 10**15 - 1).map(str),
    st.sampled_from([".", "rs1", "a;b,c", "x" * 200]),
    BASES,
    st.lists(BASES, min_size=1, max_size=9).map(",".join),
    st.sampled_from([".", "0/1\t" * 30]),
)
ODD_FIELDS = [
    "",
    " ",
    "#1",
    "##FASTA",
    '"1"',
    "é",
    "1e+05",
    "1" * 16,
    "a",
    "NA",
    "A,",
    "C,*",
    "A C",
]


@st.composite
def draw_line(draw):
    fields = list(draw(PLAIN_FIELDS))
    if draw(st.integers(0, 3)) == 0:
        fields[draw(st.integers(0, 4))] = draw(st.sampled_from(ODD_FIELDS))
    return "\t".join(fields[: draw(st.integers(5, 6))])


def read_alleles(path, batch_size, *, uses_kernel):
    """Return the rows and the warnings, or the error."""
    rows = []
    with warnings.catch_warnings(record=True, action="always") as issued:
        try:
            reader = VariantReader(path, skip_invalid=True)
            if not uses_kernel:
                reader._lines = None
            for batch in reader.iter_batches(batch_size):
                assert len(set(batch.line_numbers)) <= batch_size
                strings = map(batch.decode_strings, (batch.chrom, batch.id, batch.ref, batch.alt))
                rows += zip(batch.line_numbers, batch.pos, *strings, strict=True)
        except InputError as error:
            return str(error)
        reader.issue_warnings()
    return rows, [str(warning.message) for warning in issued]


@given(st.lists(draw_line(), max_size=12), st.booleans(), st.sampled_from([1, 2, 3, 100]))
def test_kernel_does_not_change_the_alleles(tmp_path_factory, lines, has_header, batch_size):
    header = ["##fileformat=VCFv4.2", "#CHROM\tPOS\tID\tREF\tALT"] if has_header else []
    path = tmp_path_factory.getbasetemp() / "alleles.vcf"
    path.write_text("\n".join([*header, *lines]))
    expected = read_alleles(path, batch_size, uses_kernel=False)
    assert read_alleles(path, batch_size, uses_kernel=True) == expected


def test_lines_may_span_blocks(tmp_path):
    path = tmp_path / "alleles.vcf"
    path.write_text("".join(f"c\t{pos}\t.\tA\tC,GT\t{'0' * 70_000}\n" for pos in range(1, 21)))
    rows, _ = read_alleles(path, 7, uses_kernel=True)
    assert rows == [(pos, pos, "c", ".", "A", alt) for pos in range(1, 21) for alt in ("C", "GT")]
